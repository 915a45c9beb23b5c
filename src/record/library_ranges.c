#include "src/record/library_ranges.h"

const struct gpm_range_follower *gpm_range_follower;
