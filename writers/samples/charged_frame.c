#include "writers/samples/charged_frame.h"

#include "writers/samples/frames.h"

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

static const struct gpm_functions_row *function_of(const struct gpm_name_tables *names,
                                                   int64_t frame)
{
    return gpm_names_function(names, gpm_names_frame(names, frame)->function);
}

int64_t gpm_named_caller(const struct gpm_name_tables *names, int64_t own)
{
    int64_t frame = own;
    while (frame >= 0 && !gpm_function_has_symbol(names, gpm_names_frame(names, frame)->function))
        frame = gpm_charge_of(names, gpm_names_frame(names, frame)->parent).frame;
    if (frame < 0 || frame == own ||
        function_of(names, frame)->module != function_of(names, own)->module)
        return GPM_UNKNOWN;
    const int64_t above = gpm_names_frame(names, frame)->parent;
    const bool is_top = above < 0 || function_of(names, above)->kind == GPM_C_LIBRARY;
    return is_top ? GPM_UNKNOWN : gpm_names_frame(names, frame)->function;
}
