/* Each step runs a slow command, where the fixed program runs it once. */
#include "tests/planted/programs/planted.h"

#include <stdlib.h>

OWN_FRAME void convert_output(void)
{
    if (system("sleep 0.1") != 0)
        abort();
}

static void outside_command(void)
{
    for (int step = 0; step < 20; step++) {
        BURN(30);
        if (!is_fixed || step == 0)
            convert_output();
    }
}

int main(int argc, char **argv)
{
    const struct test_case faults[] = {CASE(outside_command), {0}};
    return run_fault(faults, argc, argv);
}
