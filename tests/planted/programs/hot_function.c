/* A step of three parts, one of which calls pow where a product would do. */
#include "tests/planted/programs/planted.h"

#include <math.h>

static volatile double density = 1.5, exponent = 3, pressure;

OWN_FRAME void equation_of_state(void)
{
    for (int cell = 0; cell < 1500000; cell++)
        pressure = is_fixed ? density * density * density : pow(density, exponent);
}

OWN_FRAME void fluxes(void)
{
    BURN(2);
}

OWN_FRAME void sources(void)
{
    BURN(2);
}

OWN_FRAME void update(void)
{
    BURN(2);
}

static void needless_pow(void)
{
    for (int step = 0; step < 100; step++) {
        equation_of_state();
        fluxes();
        sources();
        update();
    }
}

int main(int argc, char **argv)
{
    const struct test_case faults[] = {CASE(needless_pow), {0}};
    return run_fault(faults, argc, argv);
}
