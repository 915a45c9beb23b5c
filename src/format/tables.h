/* The tables of a profile. These lists drive the journal's rows, the merge, the writer and the
 * manual's page on the format. Tables and columns may be added; none may change or go.
 *
 * A table is T(name, flags, what it has one row for).
 * A column is C(name, type, how rows with equal keys combine, unit, description), and may end with
 * `.needs = FEATURE`: the column is then unknown on a rank where no collector provided that for all
 * the time that the row covers. schema.h explains the flags, the types and the ways to combine. */
#ifndef GPM_FORMAT_TABLES_H
#define GPM_FORMAT_TABLES_H

/* clang-format off */
#define GPM_RECORDED (GPM_BY_RANK | GPM_FROM_ROWS)
#define GPM_COUNTED (GPM_RECORDED | GPM_SPARSE)

#define GPM_TABLES(T) \
    T(nodes, GPM_HELD, "distinct parent, kind, name and site; the same on all ranks") \
    T(sites, GPM_HELD, "call site") \
    T(ranks, GPM_RECORDED, "rank") \
    T(timings, GPM_BY_RANK | GPM_SPARSE, "rank and node that occurred") \
    T(summary, 0, "node, over the ranks' totals") \
    T(job_figures, 0, "figure of the whole job that is known") \
    T(digest, 0, "8 bytes of the copy of some columns that gprof-mpi fleet reads") \
    T(waits, 0, "MPI call that can block") \
    T(blame, 0, "cause of waiting or of GPU idleness, the costliest first") \
    T(rank_waits, 0, "rank that communicated, in a run of several") \
    T(peer_waits, GPM_COUNTED, "rank, MPI call and peer, for calls long enough to have waited") \
    T(launches, GPM_COUNTED, "rank, GPU kernel and launch shape") \
    T(launch_callers, GPM_COUNTED, "rank, GPU kernel and line of Python in a sample of launches") \
    T(messages, GPM_COUNTED, "sender and receiver") \
    T(message_sizes, GPM_COUNTED, "rank, MPI call and size class") \
    T(nccl, GPM_RECORDED, "rank, NCCL call, communicator, data type and size class") \
    T(nccl_communicators, GPM_RECORDED, "rank and NCCL communicator") \
    T(nccl_peers, GPM_RECORDED, "rank, NCCL communicator and peer of a send or receive") \
    T(nccl_calls, GPM_COUNTED, "one of a rank's last collectives on an NCCL communicator") \
    T(nccl_hangs, 0, "rank that belongs to an NCCL operation that is stuck") \
    T(memory_peaks, GPM_BY_RANK, "rank and memory space") \
    T(memory_at_peak, GPM_BY_RANK | GPM_SPARSE, "label and origin alive at a space's peak") \
    T(memory_at_end, GPM_BY_RANK | GPM_SPARSE, "label and origin alive at the end") \
    T(memory_history, GPM_BY_RANK, "change in the use of a memory space") \
    T(copies, GPM_COUNTED, "rank, node and pair of allocations in explicit copies") \
    T(uvm, GPM_COUNTED, "distinct cause, allocation and direction of unified-memory transfers") \
    T(uvm_faults, GPM_COUNTED, "distinct cause, allocation and kind of unified-memory fault") \
    T(collectors, GPM_RECORDED, "rank and collector") \
    T(warnings, GPM_RECORDED, "rank and warning") \
    T(metadata, GPM_HELD, "distinct key and value") \
    T(payload_numbers, GPM_COUNTED, "rank, node and numeric NVTX field") \
    T(payload_texts, GPM_COUNTED, "rank, node, NVTX text field and value") \
    T(threads, GPM_RECORDED, "named thread") \
    T(timeline, GPM_BY_RANK, "event, under GPROF_MPI_TIMELINE") \
    T(timeline_fields, GPM_BY_RANK, "NVTX field of an event") \
    T(timeline_messages, GPM_BY_RANK, "send or receive of a message in the timeline") \
    T(clocks, GPM_BY_RANK, "rank with a timeline") \
    T(stacks, GPM_BY_RANK, "node that was open on a thread of a recovered run") \
    T(bins, 0, "bin of time") \
    T(node_bins, 0, "node and bin in which it occurred, over the ranks") \
    T(rank_bins, GPM_BY_RANK | GPM_BINNED, "rank and bin") \
    T(gpu_health, GPM_BY_RANK | GPM_BINNED, "rank, GPU and bin with a reading") \
    T(estimates, GPM_BY_RANK, "rank and node whose time was sampled, under GPROF_MPI_BUDGET") \
    T(devices, GPM_RECORDED, "rank and GPU that it used") \
    T(counters, GPM_COUNTED, "rank, GPU kernel and hardware metric") \
    T(pc_samples, GPM_RECORDED, "rank, GPU kernel, source line and stall reason") \
    T(source_lines, GPM_RECORDED, "sampled line whose text could be read") \
    T(functions, GPM_HELD, "function in a sampled stack") \
    T(frames, GPM_HELD, "distinct parent, function and line in the sampled stacks of all ranks") \
    T(samples, GPM_BY_RANK, "rank, node, sampled stack and activity") \
    T(sample_summary, 0, "node, sampled stack and activity, over the ranks") \
    T(function_summary, 0, "function that computing or I/O is charged to, over the ranks") \
    T(last_stacks, GPM_BY_RANK, "sampled thread of a recovered run") \
    T(recent_stacks, GPM_BY_RANK, "one of a main thread's last samples, in a recovered run") \
    T(last_places, 0, "rank of a recovered run whose main thread was sampled") \
    T(thread_times, GPM_RECORDED, "rank and sampled thread") \
    T(files, GPM_COUNTED, "rank and file that a sample found being read, written or synchronised") \
    T(gpu_idle, GPM_BY_RANK, "rank and cause of the time in which none of its GPU work ran")

#define GPM_RANK_COLUMN(C) C(rank, NUMBER, KEY, "", "rank in MPI_COMM_WORLD")

#define GPM_COLUMNS_nodes(C) \
    C(parent, NODE, KEY, "", "enclosing node; -1 at the top") \
    C(kind, KIND, KEY, "", "what the node stands for; gpu_ kinds hold device time") \
    C(name, TEXT, KEY, "", "label, function or demangled kernel name") \
    C(site, SITE, KEY, "", "call site; -1 for none") \
    C(symbol, TEXT, ANY, "", "a GPU kernel's name as compiled; -1 for other kinds") \
    C(detached, NUMBER, ANY, "", "1 if it may overlap others: a section, start/end range or inferred") \
    C(role, ROLE, ANY, "", "what its time is spent on") \
    C(operation, OPERATION, ANY, "", "what it does, where that matters beyond its role") \
    C(label, TEXT, ANY, "", "its name, or for a GPU kernel that of the Kokkos kernel above it")

#define GPM_COLUMNS_sites(C) \
    C(module, TEXT, KEY, "", "executable, library or Python file that made the call") \
    C(offset, NUMBER, KEY, "bytes", "return address, less the module's load bias; -1 in Python") \
    C(function, TEXT, ANY, "", "calling function") \
    C(file, TEXT, ANY, "", "source file") \
    C(line, NUMBER, ANY, "", "source line") \
    C(build_id, TEXT, ANY, "", "the module's build id, in hexadecimal; -1 if it has none")

#define GPM_COLUMNS_ranks(C) GPM_RANK_COLUMN(C) \
    C(host, TEXT, ANY, "", "host name") \
    C(pid, NUMBER, ANY, "", "process id") \
    C(wall_ns, NUMBER, ANY, "ns", "from the start of the process to the end of the profile") \
    C(mpi_ns, NUMBER, SUM, "ns", "time in MPI on the main thread, with untimed polls", \
      .needs = GPM_PROVIDES_MPI_CALLS) \
    C(gpu_ns, NUMBER, SUM, "ns", "union of the kernels, copies and memsets with records", \
      .needs = GPM_PROVIDES_GPU_TIME) \
    C(rss_peak_bytes, NUMBER, ANY, "bytes", "peak resident memory of the process") \
    C(gpu, INLINE_TEXT, ANY, "", "name and UUID of the first GPU that the rank used") \
    C(gpu_memory_bytes, NUMBER, ANY, "bytes", "capacity of that GPU") \
    C(cart_x, NUMBER, ANY, "", "first coordinate in the largest Cartesian communicator") \
    C(cart_y, NUMBER, ANY, "", "second coordinate") \
    C(cart_z, NUMBER, ANY, "", "third coordinate, with any further ones folded in") \
    C(start_ns, NUMBER, ANY, "ns", "the rank's start on the axis of /bins") \
    C(cpus, TEXT, ANY, "", "where the main thread could run, such as 0-3,8") \
    C(host_cpus, NUMBER, ANY, "", "how many CPUs the host has online") \
    C(numa_node, NUMBER, ANY, "", "NUMA node on which MPI was last started or ended") \
    C(preemptions, NUMBER, SUM, "", "involuntary context switches of all threads") \
    C(overhead_estimate_ns, NUMBER, ANY, "ns", "estimated cost of profiling, start to finish") \
    C(mpi_other_ns, NUMBER, SUM, "ns", "time in MPI on the other threads, summed", \
      .needs = GPM_PROVIDES_MPI_CALLS) \
    C(read_bytes, NUMBER, ANY, "bytes", "read by system calls: from files, but also from pipes") \
    C(written_bytes, NUMBER, ANY, "bytes", "written likewise") \
    C(read_calls, NUMBER, ANY, "", "system calls that read") \
    C(write_calls, NUMBER, ANY, "", "system calls that wrote") \
    C(sampled_from_ns, NUMBER, ANY, "ns", "when GPU records first went off; -1 if they never did") \
    C(gpu_untimed_ns, NUMBER, SUM, "ns", "estimated busy time of the GPU beyond gpu_ns", \
      .needs = GPM_PROVIDES_GPU_TIME) \
    C(gpu_communication_ns, NUMBER, SUM, "ns", "the part of both in kernels such as NCCL's", \
      .needs = GPM_PROVIDES_GPU_TIME) \
    C(gpu_exposed_ns, NUMBER, SUM, "ns", "the part of that which no other GPU work overlapped", \
      .needs = GPM_PROVIDES_GPU_TIME)

#define GPM_COLUMNS_timings(C) GPM_RANK_COLUMN(C) \
    C(node, NODE, KEY, "", "what was timed") \
    C(count, NUMBER, SUM, "", "how often it occurred, on all threads") \
    C(timed, NUMBER, SUM, "", "how many of those the times cover") \
    C(total_ns, NUMBER, SUM, "ns", "measured inclusive time") \
    C(min_ns, NUMBER, MIN, "ns", "shortest occurrence") \
    C(max_ns, NUMBER, MAX, "ns", "longest occurrence") \
    C(stddev_ns, NUMBER, ANY, "ns", "population standard deviation") \
    C(bytes, NUMBER, SUM, "bytes", "sent, written, copied or set") \
    C(bytes_received, NUMBER, SUM, "bytes", "received or read") \
    C(open, NUMBER, SUM, "", "how many had not ended when the profile did") \
    C(wait_ns, NUMBER, SUM, "ns", "part of total_ns spent in an added barrier; else -1") \
    C(wait_estimate_ns, NUMBER, SUM, "ns", "estimated part of total_ns spent waiting; else -1") \
    C(bounded, NUMBER, SUM, "", "how many added only an upper bound to bytes") \
    C(main_ns, NUMBER, SUM, "ns", "part of total_ns on the main thread; -1 if detached or GPU time")

#define GPM_COLUMNS_estimates(C) GPM_RANK_COLUMN(C) \
    C(node, NODE, KEY, "", "a GPU kernel, copy or memset, or an MPI call that polls") \
    C(stretches, NUMBER, ANY, "", "stretches of its occurrences from which a random one was timed") \
    C(estimate_ns, NUMBER, ANY, "ns", "estimated time of all its occurrences") \
    C(untimed_ns, NUMBER, ANY, "ns", "the part of that which was not measured") \
    C(error_ns, NUMBER, ANY, "ns", "standard error of both; -1 where too few were timed to tell") \
    C(bias_ns, NUMBER, ANY, "ns", "systematic part of that error, which does not average out")

#define GPM_COLUMNS_summary(C) \
    C(node, NODE, KEY, "", "what was timed") \
    C(ranks, NUMBER, SUM, "", "ranks on which it occurred") \
    C(count, NUMBER, SUM, "", "occurrences on all ranks") \
    C(min_ns, NUMBER, MIN, "ns", "least total among the ranks that timed it") \
    C(mean_ns, NUMBER, ANY, "ns", "mean total of those ranks") \
    C(max_ns, NUMBER, MAX, "ns", "greatest total") \
    C(max_rank, NUMBER, ANY, "", "rank with the greatest total")

#define GPM_COLUMNS_job_figures(C) \
    C(figure, FIGURE, KEY, "", "what it is, with its unit") \
    C(value, NUMBER, ANY, "", "the mean of a rank, but for the GPUs' memory and energy")

#define GPM_COLUMNS_digest(C) C(word, NUMBER, ANY, "", "a value, or 8 bytes of text")

#define GPM_COLUMNS_bins(C) \
    C(bin, NUMBER, KEY, "", "number of a bin of time, the same on all ranks") \
    C(start_ns, NUMBER, ANY, "ns", "from the start of the earliest rank") \
    C(end_ns, NUMBER, ANY, "ns", "where the next starts; the last ends with the profile")

#define GPM_COLUMNS_node_bins(C) \
    C(node, NODE, KEY, "", "what was timed") \
    C(bin, NUMBER, KEY, "", "the bin; -1 for what the limit on binned nodes left out") \
    C(ranks, NUMBER, SUM, "", "ranks with a count or time in it") \
    C(count, NUMBER, SUM, "", "occurrences that ended in it, on all ranks") \
    C(timed, NUMBER, SUM, "", "how many of those were timed") \
    C(total_ns, NUMBER, SUM, "ns", "measured time that lies in it, on all ranks") \
    C(mean_ns, NUMBER, ANY, "ns", "total_ns over ranks") \
    C(max_ns, NUMBER, MAX, "ns", "greatest time of one rank") \
    C(max_rank, NUMBER, ANY, "", "that rank")

#define GPM_COLUMNS_rank_bins(C) GPM_RANK_COLUMN(C) \
    C(bin, NUMBER, KEY, "", "the bin") \
    C(mpi_ns, NUMBER, SUM, "ns", "time in MPI on the main thread, with untimed polls", \
      .needs = GPM_PROVIDES_MPI_CALLS) \
    C(gpu_work_ns, NUMBER, SUM, "ns", "kernels, copies and memsets, summed even if they overlap", \
      .needs = GPM_PROVIDES_GPU_TIME) \
    C(copied_bytes, NUMBER, SUM, "bytes", "moved by explicit copies") \
    C(uvm_bytes, NUMBER, SUM, "bytes", "moved by unified memory", \
      .needs = GPM_PROVIDES_UVM_TRANSFERS) \
    C(rss_peak_bytes, NUMBER, MAX, "bytes", "peak resident memory so far; -1 with no sample") \
    C(preemptions, NUMBER, SUM, "", "involuntary context switches that were noticed in it") \
    C(cpu_ns, NUMBER, SUM, "ns", "the main thread was running", \
      .needs = GPM_PROVIDES_STACK_SAMPLES) \
    C(runnable_ns, NUMBER, SUM, "ns", "it was waiting for a core", \
      .needs = GPM_PROVIDES_STACK_SAMPLES) \
    C(blocked_ns, NUMBER, SUM, "ns", "it was asleep in the kernel", \
      .needs = GPM_PROVIDES_STACK_SAMPLES) \
    C(other_cpu_ns, NUMBER, SUM, "ns", "the program's other threads were running, summed", \
      .needs = GPM_PROVIDES_STACK_SAMPLES) \
    C(mpi_other_ns, NUMBER, SUM, "ns", "time in MPI on the other threads, summed", \
      .needs = GPM_PROVIDES_MPI_CALLS) \
    C(io_ns, NUMBER, SUM, "ns", "the main thread's sampled time with the activity io", \
      .needs = GPM_PROVIDES_STACK_SAMPLES) \
    C(read_bytes, NUMBER, SUM, "bytes", "as in /ranks") \
    C(written_bytes, NUMBER, SUM, "bytes", "as in /ranks") \
    C(read_calls, NUMBER, SUM, "", "as in /ranks") \
    C(write_calls, NUMBER, SUM, "", "as in /ranks") \
    C(gpu_untimed_ns, NUMBER, SUM, "ns", "expected time of the GPU work beyond gpu_work_ns", \
      .needs = GPM_PROVIDES_GPU_TIME)

#define GPM_COLUMNS_gpu_health(C) GPM_RANK_COLUMN(C) \
    C(gpu, INLINE_TEXT, KEY, "", "name and UUID of a GPU that the rank used") \
    C(bin, NUMBER, KEY, "", "the bin") \
    C(samples, NUMBER, WEIGHT, "", "readings in it") \
    C(sm_mhz, NUMBER, MEAN, "MHz", "mean clock of the multiprocessors") \
    C(sm_min_mhz, NUMBER, MIN, "MHz", "its lowest reading") \
    C(memory_mhz, NUMBER, MEAN, "MHz", "mean clock of the memory") \
    C(power_mw, NUMBER, MEAN, "mW", "mean power of the whole device") \
    C(temperature_c, NUMBER, MAX, "degrees Celsius", "highest temperature") \
    C(memory_bytes, NUMBER, MAX, "bytes", "most memory in use, by all processes") \
    C(throttled_heat, NUMBER, SUM, "", "readings with the clocks lowered for heat") \
    C(throttled_power, NUMBER, SUM, "", "readings with the clocks lowered for power") \
    C(throttled_other, NUMBER, SUM, "", "readings with a hardware slowdown of no stated cause") \
    C(energy_from_mj, NUMBER, MIN, "mJ", "the device's energy counter at the reading before them") \
    C(energy_to_mj, NUMBER, MAX, "mJ", "that counter at the last of them") \
    C(covered_ns, NUMBER, SUM, "ns", "time between those two readings")

#define GPM_COLUMNS_waits(C) \
    C(node, NODE, KEY, "", "an MPI call that can block") \
    C(method, METHOD, ANY, "", "how the wait was found") \
    C(ranks, NUMBER, SUM, "", "ranks that made the call") \
    C(mean_ns, NUMBER, ANY, "ns", "mean wait of those ranks") \
    C(max_ns, NUMBER, MAX, "ns", "greatest wait") \
    C(late_rank, NUMBER, ANY, "", "where all ranks wait for all, the one that waited least") \
    C(latency_ns, NUMBER, ANY, "ns", "mean time that was not waiting, in calls of under 4 KiB") \
    C(transfer_ns, NUMBER, ANY, "ns", "the same in larger calls")

#define GPM_COLUMNS_blame(C) \
    C(loss, LOSS, KEY, "", "what was lost") \
    C(cause, DELAY, KEY, "", "what the late rank, or the GPU's host, was doing") \
    C(node, NODE, KEY, "", "where it did that; -1 outside all nodes, or if unknown") \
    C(function, FUNCTION, KEY, "", "the program's function that did it; -1 if unknown") \
    C(late_role, NUMBER, KEY, "", "role of the ranks that caused it, as in /rank_waits; or -1") \
    C(waiting_role, NUMBER, KEY, "", "role of the ranks that waited; or -1") \
    C(frame, FRAME, ANY, "", "a frame of that function, with its busiest line and its callers") \
    C(waiting_node, NODE, ANY, "", "where most was lost; -1 for none, or after a rank's end") \
    C(cost_ns, NUMBER, SUM, "ns", "the time lost, summed over the ranks that lost it: an estimate") \
    C(ranks, NUMBER, ANY, "", "how many ranks caused it") \
    C(late_rank, NUMBER, ANY, "", "the one that caused most") \
    C(late_rank_cost_ns, NUMBER, ANY, "ns", "its part of cost_ns") \
    C(late_rank_ns, NUMBER, ANY, "ns", "its own time in the cause, over the whole run") \
    C(mean_ns, NUMBER, ANY, "ns", "the mean of that time over the ranks of its role")

#define GPM_COLUMNS_rank_waits(C) GPM_RANK_COLUMN(C) \
    C(role, NUMBER, ANY, "", "from 0; the same for ranks that run the same part of the program") \
    C(waiting_ns, NUMBER, ANY, "ns", "waiting for other ranks, polling included: an estimate") \
    C(polling_ns, NUMBER, ANY, "ns", "the part of that between polls, and so outside MPI") \
    C(latency_ns, NUMBER, ANY, "ns", "communicating without waiting, in calls of under 4 KiB") \
    C(transfer_ns, NUMBER, ANY, "ns", "the same in larger calls") \
    C(late_rank, NUMBER, ANY, "", "the rank that caused most of its waiting; -1 for none") \
    C(caused_ns, NUMBER, ANY, "ns", "the other ranks' waiting that is charged to this one")

#define GPM_COLUMNS_peer_waits(C) GPM_RANK_COLUMN(C) \
    C(node, NODE, KEY, "", "an MPI call in which not all ranks wait for all") \
    C(peer, NUMBER, KEY, "", "the sender, receiver or root that it waited for; -1 if unknown") \
    C(count, NUMBER, SUM, "", "calls") \
    C(total_ns, TICKS, SUM, "ns", "their time; a call for several peers is divided among them")

#define GPM_COLUMNS_launch_callers(C) GPM_RANK_COLUMN(C) \
    C(node, NODE, KEY, "", "the kernel") \
    C(caller, SITE, KEY, "", "the innermost line outside installed packages; -1 for none") \
    C(inferred, NUMBER, KEY, "", "1 if it is the main thread's, which waited for the launching one") \
    C(samples, NUMBER, SUM, "", "launches that were sampled") \
    C(launches, NUMBER, SUM, "", "estimated number of launches that they stand for") \
    C(time_ns, NUMBER, SUM, "ns", "estimated time of those; 0 if no sample was timed")

#define GPM_COLUMNS_launches(C) GPM_RANK_COLUMN(C) \
    C(node, NODE, KEY, "", "the kernel") \
    C(device, NUMBER, KEY, "", "CUDA device, as the rank numbers them") \
    C(grid_x, NUMBER, KEY, "blocks", "grid size") \
    C(grid_y, NUMBER, KEY, "blocks", "grid size") \
    C(grid_z, NUMBER, KEY, "blocks", "grid size") \
    C(block_x, NUMBER, KEY, "threads", "block size") \
    C(block_y, NUMBER, KEY, "threads", "block size") \
    C(block_z, NUMBER, KEY, "threads", "block size") \
    C(registers, NUMBER, KEY, "", "registers for each thread") \
    C(shared_bytes, NUMBER, KEY, "bytes", "static and dynamic shared memory for each block") \
    C(count, NUMBER, SUM, "", "launches of this shape whose records came")

#define GPM_COLUMNS_devices(C) GPM_RANK_COLUMN(C) \
    C(device, NUMBER, KEY, "", "a CUDA device that the rank used, as the rank numbers them") \
    C(gpu, TEXT, ANY, "", "its name and UUID") \
    C(major, NUMBER, ANY, "", "compute capability") \
    C(minor, NUMBER, ANY, "", "compute capability") \
    C(multiprocessors, NUMBER, ANY, "", "how many it has") \
    C(warps, NUMBER, ANY, "", "most warps of 32 threads on a multiprocessor") \
    C(blocks, NUMBER, ANY, "", "most blocks on a multiprocessor") \
    C(registers, NUMBER, ANY, "", "registers of a multiprocessor") \
    C(shared_bytes, NUMBER, ANY, "bytes", "most shared memory of a multiprocessor")

#define GPM_COLUMNS_counters(C) GPM_RANK_COLUMN(C) \
    C(node, NODE, KEY, "", "the kernel") \
    C(device, NUMBER, KEY, "", "CUDA device, as the rank numbers them") \
    C(metric, TEXT, KEY, "", "NVIDIA's name for what was measured") \
    C(count, NUMBER, SUM, "", "measurements") \
    C(sum, REAL, SUM, "", "their sum; over count, the value for one launch")

#define GPM_COLUMNS_pc_samples(C) GPM_RANK_COLUMN(C) \
    C(node, NODE, KEY, "", "the kernel") \
    C(function, TEXT, KEY, "", "the kernel or a device function, as compiled") \
    C(file, TEXT, KEY, "", "source file; -1 for code with no line information") \
    C(line, NUMBER, KEY, "", "source line") \
    C(reason, TEXT, KEY, "", "why the warp stalled; selected where it did not") \
    C(samples, NUMBER, SUM, "", "warps that were found there for that reason")

#define GPM_COLUMNS_source_lines(C) GPM_RANK_COLUMN(C) \
    C(file, TEXT, KEY, "", "source file") \
    C(line, NUMBER, KEY, "", "a line with samples") \
    C(text, TEXT, ANY, "", "the line, as it was during the run")

#define GPM_COLUMNS_messages(C) GPM_RANK_COLUMN(C) \
    C(peer, NUMBER, KEY, "", "receiver or one-sided target; -1 outside MPI_COMM_WORLD") \
    C(count, NUMBER, SUM, "", "sends and one-sided operations") \
    C(bytes, NUMBER, SUM, "bytes", "from rank to peer") \
    C(bytes_fetched, NUMBER, SUM, "bytes", "from peer to rank, by rank's one-sided operations")

#define GPM_COLUMNS_message_sizes(C) GPM_RANK_COLUMN(C) \
    C(node, NODE, KEY, "", "the MPI call") \
    C(size_class, NUMBER, KEY, "bytes", "0, or a power of two: from this size to below twice it") \
    C(group_size, NUMBER, KEY, "", "ranks in a collective; 0 for other calls") \
    C(count, NUMBER, SUM, "", "calls") \
    C(total_ns, TICKS, SUM, "ns", "time in those calls") \
    C(min_ns, TICKS, MIN, "ns", "fastest of them")

#define GPM_COMMUNICATOR_COLUMN(C) \
    C(communicator, TEXT, KEY, "", "NCCL's id for it, in hexadecimal; -1 before NCCL 2.25")

#define GPM_COLUMNS_nccl(C) GPM_RANK_COLUMN(C) \
    C(node, NODE, KEY, "", "the call") \
    GPM_COMMUNICATOR_COLUMN(C) \
    C(function, TEXT, KEY, "", "such as ncclAllReduce") \
    C(datatype, TEXT, KEY, "", "such as float32, or several; -1 if NCCL did not tell") \
    C(size_class, NUMBER, KEY, "bytes", "0, or a power of two: from this size to below twice it") \
    C(algorithm, TEXT, ANY, "", "such as RING, or several; -1 if NCCL did not tell") \
    C(protocol, TEXT, ANY, "", "such as LL128, likewise") \
    C(count, NUMBER, SUM, "", "calls, less those that were captured") \
    C(bytes, NUMBER, SUM, "bytes", "their count arguments times the size of their data type") \
    C(captured, NUMBER, SUM, "", "calls that went into a CUDA graph, whose replays are not here") \
    C(fused, NUMBER, SUM, "", "calls that shared a kernel, whose time is divided by bytes") \
    C(timed, NUMBER, SUM, "", "calls whose kernels were measured") \
    C(total_ns, NUMBER, SUM, "ns", "their device time, which includes waiting for other ranks") \
    C(estimated, NUMBER, SUM, "", "calls whose kernels' times were estimated instead") \
    C(estimated_ns, NUMBER, SUM, "ns", "that estimate") \
    C(best_bytes_per_s, NUMBER, MAX, "", "bytes over time in the fastest measured, unfused call")

#define GPM_COLUMNS_nccl_communicators(C) GPM_RANK_COLUMN(C) GPM_COMMUNICATOR_COLUMN(C) \
    C(member, NUMBER, KEY, "", "the rank's number in the communicator; -1 if NCCL did not tell") \
    C(size, NUMBER, ANY, "", "how many members it has") \
    C(hosts, NUMBER, ANY, "", "how many hosts they are on") \
    C(name, TEXT, ANY, "", "the name that the program gave it") \
    C(collectives, NUMBER, SUM, "", "collectives that the member called, outside CUDA graphs") \
    C(finished, NUMBER, MAX, "", "how many of those are known to have ended on the GPU") \
    C(is_logged, NUMBER, ANY, "", "1 if the member's collectives are numbered in /nccl_calls")

#define GPM_COLUMNS_nccl_peers(C) GPM_RANK_COLUMN(C) GPM_COMMUNICATOR_COLUMN(C) \
    C(member, NUMBER, KEY, "", "as in /nccl_communicators") \
    C(peer, NUMBER, KEY, "", "the other member") \
    C(sends, NUMBER, SUM, "", "to it; also as parts of an all-to-all, gather or scatter") \
    C(bytes, NUMBER, SUM, "bytes", "sent to it") \
    C(receives, NUMBER, SUM, "", "from it, likewise") \
    C(bytes_received, NUMBER, SUM, "bytes", "received from it") \
    C(last_ns, TICKS, MAX, "ns", "when the last of them was called, from the rank's start")

#define GPM_COLUMNS_nccl_calls(C) GPM_RANK_COLUMN(C) GPM_COMMUNICATOR_COLUMN(C) \
    C(member, NUMBER, KEY, "", "as in /nccl_communicators") \
    C(number, NUMBER, KEY, "", "counts the member's collectives, from 1") \
    C(function, TEXT, ANY, "", "such as ncclAllReduce") \
    C(bytes, NUMBER, ANY, "bytes", "as in /nccl") \
    C(root, NUMBER, ANY, "", "the member that is its root; -1 for none") \
    C(node, NODE, ANY, "", "the call") \
    C(time_ns, TICKS, ANY, "ns", "when it was called, from the rank's start") \
    C(count, NUMBER, SUM, "", "always 1")

#define GPM_COLUMNS_nccl_hangs(C) \
    C(hang, NUMBER, KEY, "", "from 0; the likeliest cause of the others comes first") \
    C(member, NUMBER, KEY, "", "as in /nccl_communicators") \
    C(rank, NUMBER, ANY, "", "that member's rank in the job") \
    C(communicator, TEXT, ANY, "", "as in /nccl_communicators") \
    C(size, NUMBER, ANY, "", "its members, of which those with no journal have no row") \
    C(number, NUMBER, ANY, "", "of the collective, as in /nccl_calls; -1 for a send or receive") \
    C(reason, HANG, ANY, "", "why the operation is stuck") \
    C(has_called, NUMBER, ANY, "", "1 if the member has called it, else 0") \
    C(function, TEXT, ANY, "", "what it called; -1 if nothing, or if that is no longer known") \
    C(bytes, NUMBER, ANY, "bytes", "with what size") \
    C(peer, NUMBER, ANY, "", "the member that is the root, sender or receiver; -1 for none") \
    C(node, NODE, ANY, "", "the call") \
    C(age_ns, NUMBER, ANY, "ns", "how long before the rank was last seen it called, at least")

#define GPM_COLUMNS_memory_peaks(C) GPM_RANK_COLUMN(C) \
    C(space, TEXT, KEY, "", "memory space") \
    C(bytes, NUMBER, MAX, "bytes", "most that was allocated at once") \
    C(time_ns, TICKS, ANY, "ns", "when that was first reached, from the rank's start") \
    C(node, NODE, ANY, "", "node open at the peak")

#define GPM_COLUMNS_memory_at_peak(C) GPM_RANK_COLUMN(C) \
    C(space, TEXT, KEY, "", "memory space") \
    C(label, TEXT, KEY, "", "label of the allocations") \
    C(origin, NODE, KEY, "", "node under which they were made") \
    C(count, NUMBER, SUM, "", "allocations alive") \
    C(bytes, NUMBER, SUM, "bytes", "their size")

#define GPM_COLUMNS_memory_at_end(C) GPM_COLUMNS_memory_at_peak(C)

#define GPM_COLUMNS_memory_history(C) GPM_RANK_COLUMN(C) \
    C(space, TEXT, KEY, "", "memory space") \
    C(time_ns, TICKS, KEY, "ns", "start of an interval that lasts until the next row's") \
    C(bytes, NUMBER, MAX, "bytes", "most that was allocated at once in the interval; -1 if unseen")

#define GPM_COLUMNS_copies(C) GPM_RANK_COLUMN(C) \
    C(node, NODE, KEY, "", "the deep copy, or the GPU copy") \
    C(from_space, TEXT, KEY, "", "memory space of the source") \
    C(from_label, TEXT, KEY, "", "label of the source; empty in no known allocation") \
    C(from_origin, NODE, KEY, "", "node under which the source was allocated") \
    C(to_space, TEXT, KEY, "", "memory space of the destination") \
    C(to_label, TEXT, KEY, "", "label of the destination; empty in no known allocation") \
    C(to_origin, NODE, KEY, "", "node under which the destination was allocated") \
    C(count, NUMBER, SUM, "", "copies") \
    C(bytes, NUMBER, SUM, "bytes", "copied") \
    C(total_ns, NUMBER, SUM, "ns", "device time where CUDA made the copy, else host time") \
    C(bounded, NUMBER, SUM, "", "how many of the copies added only an upper bound to bytes") \
    C(untimed_ns, NUMBER, SUM, "ns", "the part of total_ns that is an estimate")

#define GPM_COLUMNS_uvm(C) GPM_RANK_COLUMN(C) \
    C(node, NODE, KEY, "", "GPU operation or host node that caused the move") \
    C(label, TEXT, KEY, "", "label of the allocation; empty for none") \
    C(origin, NODE, KEY, "", "node under which the allocation was made") \
    C(direction, DIRECTION, KEY, "", "which way the bytes went") \
    C(cause, CAUSE, KEY, "", "the driver's reason") \
    C(attribution, ATTRIBUTION, KEY, "", "whether there was just one candidate") \
    C(count, NUMBER, SUM, "", "transfers; a split one counts where most of it lies") \
    C(bytes, NUMBER, SUM, "bytes", "moved") \
    C(total_ns, NUMBER, SUM, "ns", "transfer time, split by bytes")

#define GPM_COLUMNS_uvm_faults(C) GPM_RANK_COLUMN(C) \
    C(node, NODE, KEY, "", "GPU operation or host node that was running") \
    C(label, TEXT, KEY, "", "label of the allocation; empty for none") \
    C(origin, NODE, KEY, "", "node under which the allocation was made") \
    C(event, FAULT, KEY, "", "what the driver reported") \
    C(attribution, ATTRIBUTION, KEY, "", "whether there was just one candidate") \
    C(count, NUMBER, SUM, "", "events; fault groups for gpu_fault") \
    C(total_ns, NUMBER, SUM, "ns", "their duration; -1 for events that have none")

#define GPM_COLUMNS_payload_numbers(C) GPM_RANK_COLUMN(C) \
    C(node, NODE, KEY, "", "the NVTX range or mark") \
    C(field, TEXT, KEY, "", "name of a numeric field of its payloads") \
    C(count, NUMBER, SUM, "", "values seen") \
    C(min, REAL, MIN, "", "least of them") \
    C(max, REAL, MAX, "", "greatest of them") \
    C(sum, REAL, SUM, "", "their sum")

#define GPM_COLUMNS_payload_texts(C) GPM_RANK_COLUMN(C) \
    C(node, NODE, KEY, "", "the NVTX range or mark") \
    C(field, TEXT, KEY, "", "name of a text field of its payloads") \
    C(value, TEXT, KEY, "", "a value of the field") \
    C(count, NUMBER, SUM, "", "how often it had that value")

#define GPM_COLUMNS_threads(C) GPM_RANK_COLUMN(C) \
    C(thread, NUMBER, KEY, "", "number of a named thread: from 0, in order of first use") \
    C(name, TEXT, ANY, "", "the last name that it was given")

#define GPM_COLUMNS_timeline(C) GPM_RANK_COLUMN(C) \
    C(id, NUMBER, KEY, "", "number of the event on its rank; not in order of time") \
    C(event, EVENT, ANY, "", "what happened") \
    C(node, NODE, ANY, "", "what ran, what caused a transfer, or where memory was allocated") \
    C(start_ns, NUMBER, ANY, "ns", "on the job's time axis, which starts with rank 0") \
    C(end_ns, NUMBER, ANY, "ns", "equal to start_ns for a moment") \
    C(thread, NUMBER, ANY, "", "the thread; for a GPU operation, the one that launched it") \
    C(device, NUMBER, ANY, "", "CUDA device of a GPU operation or transfer") \
    C(stream, NUMBER, ANY, "", "CUDA stream of a GPU operation") \
    C(launch_ns, NUMBER, ANY, "ns", "when a GPU operation was asked for") \
    C(peer, NUMBER, ANY, "", "the other end of an MPI call, in MPI_COMM_WORLD") \
    C(bytes, NUMBER, ANY, "bytes", "moved, set, allocated or freed") \
    C(space, TEXT, ANY, "", "memory space of an allocation") \
    C(label, TEXT, ANY, "", "label of the allocation")

#define GPM_COLUMNS_timeline_fields(C) GPM_RANK_COLUMN(C) \
    C(id, NUMBER, KEY, "", "the event") \
    C(field, TEXT, KEY, "", "name of a field of its NVTX payloads") \
    C(value, INLINE_TEXT, ANY, "", "the value, as text")

#define GPM_COLUMNS_timeline_messages(C) GPM_RANK_COLUMN(C) \
    C(is_send, NUMBER, KEY, "", "1 for a send, 0 for a receive") \
    C(peer, NUMBER, KEY, "", "the other end; -1 with a number of -1 for all of the rank's sends") \
    C(channel, NUMBER, KEY, "", "stands for the communicator and tag; the same at both ends") \
    C(number, NUMBER, KEY, "", "the same at both ends; -1 if none in this channel is certain") \
    C(start_ns, NUMBER, ANY, "ns", "when the sending call began, or the completing call ended") \
    C(thread, NUMBER, ANY, "", "the thread that made that call") \
    C(bytes, NUMBER, ANY, "bytes", "the message's size")

#define GPM_COLUMNS_clocks(C) GPM_RANK_COLUMN(C) \
    C(offset_ns, NUMBER, ANY, "ns", "the rank's start on the job's time axis; may be negative") \
    C(drift_ppb, NUMBER, ANY, "", "how much faster that axis runs than the rank's clock") \
    C(error_ns, NUMBER, ANY, "ns", "bound on the error of the alignment")

#define GPM_COLUMNS_stacks(C) GPM_RANK_COLUMN(C) \
    C(thread, NUMBER, KEY, "", "the thread: from 0, in order of first use") \
    C(depth, NUMBER, KEY, "", "0 for the outermost") \
    C(node, NODE, KEY, "", "what was open when a recovered run was last seen") \
    C(age_ns, NUMBER, ANY, "ns", "how long it had been open") \
    C(source, NUMBER, ANY, "", "rank that a blocking call receives from; -1 for any or none") \
    C(destination, NUMBER, ANY, "", "rank that a blocking call sends to; -1 for none") \
    C(is_main_thread, NUMBER, ANY, "", "1 for the main thread")

#define GPM_COLUMNS_functions(C) \
    C(name, TEXT, KEY, "", "demangled name; with no symbol, the module and the offset of its start") \
    C(module, TEXT, KEY, "", "executable, library or Python file; -1 for a label") \
    C(kind, CODE, KEY, "", "what sort of code it is") \
    C(first_line, NUMBER, ANY, "", "where a Python function is defined; else -1")

#define GPM_COLUMNS_frames(C) \
    C(parent, FRAME, KEY, "", "the caller, which is an earlier row; -1 at the top") \
    C(function, FUNCTION, KEY, "", "the function") \
    C(file, TEXT, KEY, "", "source file of the line") \
    C(line, NUMBER, KEY, "", "the line that was running or calling") \
    C(is_inlined, NUMBER, ANY, "", "1 if the compiler inlined the function in its parent")

#define GPM_COLUMNS_samples(C) GPM_RANK_COLUMN(C) \
    C(is_main_thread, NUMBER, KEY, "", "1 for the main thread, 0 for all others together") \
    C(node, NODE, KEY, "", "the thread's innermost open node; -1 for none") \
    C(frame, FRAME, KEY, "", "the innermost frame of the stack") \
    C(activity, ACTIVITY, KEY, "", "what the thread was doing") \
    C(is_blocked, NUMBER, KEY, "", "1 if it was asleep in the kernel, 0 if it was running") \
    C(unwound, UNWOUND, KEY, "", "how the stack's callers were found") \
    C(count, NUMBER, SUM, "", "samples") \
    C(time_ns, NUMBER, SUM, "ns", "the time that they stand for: an estimate")

#define GPM_COLUMNS_sample_summary(C) \
    C(is_main_thread, NUMBER, KEY, "", "as in /samples") \
    C(node, NODE, KEY, "", "as in /samples") \
    C(frame, FRAME, KEY, "", "as in /samples, but never -1") \
    C(activity, ACTIVITY, KEY, "", "as in /samples") \
    C(is_blocked, NUMBER, KEY, "", "as in /samples") \
    C(count, NUMBER, SUM, "", "samples on all ranks") \
    C(time_ns, REAL, SUM, "ns", "the time that they stand for")

#define GPM_COLUMNS_function_summary(C) \
    C(function, FUNCTION, KEY, "", "the innermost of a stack that is native or Python") \
    C(ranks, NUMBER, SUM, "", "ranks with such samples outside MPI") \
    C(mean_ns, NUMBER, ANY, "ns", "mean sampled time of those ranks, on all threads") \
    C(max_ns, NUMBER, MAX, "ns", "greatest time") \
    C(max_rank, NUMBER, ANY, "", "rank with the greatest time")

#define GPM_COLUMNS_last_stacks(C) GPM_RANK_COLUMN(C) \
    C(thread, NUMBER, KEY, "", "as in /thread_times") \
    C(is_main_thread, NUMBER, ANY, "", "1 for the main thread") \
    C(frame, FRAME, ANY, "", "the innermost frame of the thread's last sample") \
    C(activity, ACTIVITY, ANY, "", "what it was doing")

#define GPM_COLUMNS_recent_stacks(C) GPM_RANK_COLUMN(C) \
    C(step, NUMBER, KEY, "", "counts the samples that were kept: at most 16 a second") \
    C(frame, FRAME, ANY, "", "the innermost frame") \
    C(is_still, NUMBER, ANY, "", "1 if the thread had not run since the sample before")

#define GPM_COLUMNS_last_places(C) GPM_RANK_COLUMN(C) \
    C(node, NODE, ANY, "", "the main thread's innermost open node that does not poll; -1 for none") \
    C(frame, FRAME, ANY, "", "where it stayed; the same for ranks in one call or loop; may be -1") \
    C(is_on_one_line, NUMBER, ANY, "", "1 if all those ranks stayed on that frame's line") \
    C(callee, FUNCTION, ANY, "", "the library function that they were all in; -1 for none")

#define GPM_COLUMNS_thread_times(C) GPM_RANK_COLUMN(C) \
    C(thread, NUMBER, KEY, "", "from 0, in order of start; a later thread reuses an ended one's") \
    C(is_main_thread, NUMBER, ANY, "", "1 for the main thread") \
    C(threads, NUMBER, SUM, "", "how many threads have had this number, one after another") \
    C(name, TEXT, ANY, "", "the name that the kernel has for the last of them") \
    C(cpus, TEXT, ANY, "", "where it could run, such as 0-3,8") \
    C(alive_ns, NUMBER, SUM, "ns", "how long they lived; the next three may leave some unexplained") \
    C(cpu_ns, NUMBER, SUM, "ns", "running") \
    C(runnable_ns, NUMBER, SUM, "ns", "waiting for a core") \
    C(blocked_ns, NUMBER, SUM, "ns", "asleep in the kernel") \
    C(computing_ns, NUMBER, SUM, "ns", "sampled time with the activity computing") \
    C(spinning_ns, NUMBER, SUM, "ns", "sampled time running with the activity thread_wait")

#define GPM_COLUMNS_files(C) GPM_RANK_COLUMN(C) \
    C(path, INLINE_TEXT, KEY, "", "the file; past a limit, * stands for each of its numbers") \
    C(count, NUMBER, SUM, "", "samples, on all threads") \
    C(time_ns, NUMBER, SUM, "ns", "the time in system calls that they stand for: an estimate") \
    C(read_ns, NUMBER, SUM, "ns", "the part of that in calls that read") \
    C(write_ns, NUMBER, SUM, "ns", "the part in calls that write or synchronise")

#define GPM_COLUMNS_gpu_idle(C) GPM_RANK_COLUMN(C) \
    C(cause, DELAY, KEY, "", "what the host was doing") \
    C(node, NODE, KEY, "", "the call that blocked, the sample's node, or else what came next") \
    C(frame, FRAME, KEY, "", "the innermost frame of the stack, if a sample found the cause") \
    C(count, NUMBER, SUM, "", "samples if there is a frame, and else parts of gaps") \
    C(time_ns, TICKS, SUM, "ns", "the idle time") \
    C(estimated_ns, TICKS, SUM, "ns", "the part of that beside GPU work that was not timed")

#define GPM_COLUMNS_collectors(C) GPM_RANK_COLUMN(C) \
    C(name, TEXT, KEY, "", "collector") \
    C(state, STATE, ANY, "", "whether it ran") \
    C(reason, TEXT, ANY, "", "why it did not run, or what it first lost") \
    C(dropped, NUMBER, SUM, "", "events lost, or recorded in less detail") \
    C(provides, TEXT, ANY, "", "what it records when it runs: words with spaces between them") \
    C(stopped_ns, NUMBER, ANY, "ns", "when it had to stop, from the rank's start; -1 if it did not")

#define GPM_COLUMNS_warnings(C) GPM_RANK_COLUMN(C) \
    C(text, TEXT, KEY, "", "the warning") \
    C(printed, NUMBER, MAX, "", "1 if the rank printed it at once")

#define GPM_COLUMNS_metadata(C) \
    C(key, TEXT, KEY, "", "name of the entry, such as a setting's variable") \
    C(value, TEXT, ANY, "", "its value; a key has several where ranks differ")
/* clang-format on */

#endif
