#include "writers/samples/charged_frame.h"

#include "writers/samples/frames.h"

#include <string.h>

struct gpm_charge gpm_charge_of(const struct gpm_name_tables *names, int64_t innermost)
{
    for (struct gpm_charge charge = {innermost, GPM_UNKNOWN}; charge.frame >= 0;) {
        const struct gpm_frames_row *frame = gpm_names_frame(names, charge.frame);
        const int64_t kind = gpm_names_function(names, frame->function)->kind;
        if (kind == GPM_NATIVE || kind == GPM_PYTHON)
            return charge;
        charge = (struct gpm_charge){frame->parent, frame->function};
    }
    return (struct gpm_charge){innermost, GPM_UNKNOWN};
}

int64_t gpm_named_caller(const struct gpm_name_tables *names, int64_t frame)
{
    const int64_t own = gpm_names_frame(names, frame)->function;
    int64_t caller = own;
    while (!gpm_function_has_symbol(names, caller)) {
        frame = gpm_names_frame(names, frame)->parent;
        if (frame < 0)
            return GPM_UNKNOWN;
        caller = gpm_names_frame(names, frame)->function;
    }
    const struct gpm_functions_row *found = gpm_names_function(names, caller);
    const bool is_apt = caller != own && found->module == gpm_names_function(names, own)->module &&
                        strcmp(gpm_names_text(names, found->name), "main") != 0;
    return is_apt ? caller : GPM_UNKNOWN;
}
