// Empty kernels, fences, small copies, regions and Views, with 100 labels of 40 characters, inside
// 3 regions.
#include "measure.h"

#include <Kokkos_Core.hpp>
#include <map>
#include <random>
#include <string>
#include <vector>

using View = Kokkos::View<double *, Kokkos::HostSpace>;

enum { LABELS = 100, ORDER = 100000, VIEWS_ALIVE = 100000, COPIES = 12 };

static std::vector<std::string> labels;
static std::vector<unsigned char> order;

static const std::string &label_of(long event)
{
    return labels[order[event % ORDER]];
}

template <class Space> void kernels(long events)
{
    const Kokkos::RangePolicy<Space> one(0, 1);
    for (long event = 0; event < events; event++)
        Kokkos::parallel_for(label_of(event), one, KOKKOS_LAMBDA(int){});
    Kokkos::fence();
}

static void regions(long events)
{
    for (long event = 0; event < events; event++) {
        Kokkos::Profiling::pushRegion(label_of(event));
        Kokkos::Profiling::popRegion();
    }
}

// Before Kokkos 3.5, a fence takes no label and calls no hook by itself.
static void fences(long events)
{
    for (long event = 0; event < events; event++) {
        uint64_t id = 0;
        Kokkos::Tools::beginFence(label_of(event), 0, &id);
        Kokkos::Tools::endFence(id);
    }
}

static View new_view(long event)
{
    View view(Kokkos::view_alloc(Kokkos::WithoutInitializing, label_of(event)), 8);
    return view;
}

static void views(long events)
{
    for (long event = 0; event < events; event++)
        new_view(event);
}

static std::vector<View> alive;

// Each has two fences of Kokkos's own.
static void copies(long events)
{
    for (long event = 0; event < events; event++)
        Kokkos::deep_copy(alive[event % COPIES], alive[COPIES + event % COPIES]);
}

int main(int argc, char **argv)
{
    const std::string name = argv[1];
    const long events = std::stol(argv[2]);
    const std::map<std::string, void (*)(long)> cases = {
        {"kernels", kernels<Kokkos::Serial>},
        {"shuffled", kernels<Kokkos::Serial>},
        {"gpu", kernels<Kokkos::DefaultExecutionSpace>},
        {"fences", fences},
        {"copies", copies},
        {"regions", regions},
        {"views", views}};
    std::minstd_rand random; // NOLINT(cert-msc32-c,cert-msc51-cpp): the same order for each tool
    for (int i = 0; i < LABELS; i++)
        labels.push_back("benchmark::solver::smooth_residual::" + std::to_string(1000 + i));
    for (int i = 0; i < ORDER; i++)
        order.push_back((name == "shuffled" ? random() : i) % LABELS);

    Kokkos::initialize(argc, argv);
    for (const char *region : {"step", "solve", "relax"})
        Kokkos::Profiling::pushRegion(region);
    alive.resize(name == "views" ? VIEWS_ALIVE : name == "copies" ? 2 * COPIES : 0);
    // Space-time-stack copies all live Views at each new peak, so the peak comes first.
    Kokkos::kokkos_free<Kokkos::HostSpace>(Kokkos::kokkos_malloc<Kokkos::HostSpace>(1 << 28));
    for (size_t i = 0; i < alive.size(); i++)
        alive[i] = new_view(static_cast<long>(i));
    if (name == "gpu") // past the budget's first window, as the benchmark shortens it
        warm_up = 150000;
    measure(cases.at(name), events);
    alive.clear();
    for (int i = 0; i < 3; i++)
        Kokkos::Profiling::popRegion();
    Kokkos::finalize();
    report(events);
}
