"""PyTorch's DDP on ranks that share one GPU. Rank 0 prints the last loss.

With "slow", rank 1 spends 40 ms of each step in augment. With "skip", it leaves out one step.
"""

import os
import sys
import time

# NCCL refuses two ranks on one GPU, unless it takes them for two hosts.
RANK = int(os.environ["RANK"])
os.environ["NCCL_HOSTID"] = f"host{RANK}"

import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402

STEPS, WIDTH = 60, 512
VARIANT = sys.argv[1] if sys.argv[1:] else ""


def augment():
    end, total = time.perf_counter() + 0.04, 0
    while time.perf_counter() < end:
        for number in range(1000):
            total += number


def wait_for_data():
    time.sleep(3600)


def main():
    dist.init_process_group("nccl", device_id=torch.device("cuda", 0))
    torch.manual_seed(RANK)
    layers = [torch.nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(2)]
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers).cuda())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    batch = torch.randn(64, WIDTH, device="cuda")
    for step in range(STEPS):
        if VARIANT == "slow" and RANK == 1:
            augment()
        if VARIANT == "skip" and step == 5:
            print("ready", os.getpid(), flush=True)
            if RANK == 1:
                wait_for_data()
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        with torch.cuda.nvtx.range("backward"):
            loss.backward()
        optimizer.step()
        last = loss.item()
    if RANK == 0:
        print(f"loss {last:.6f}")
    dist.destroy_process_group()


main()
