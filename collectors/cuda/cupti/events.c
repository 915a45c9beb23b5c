/* The driver's functions that time work and tell where memory lies, for when records are off. They
 * are found in the program's own driver. */
#include "collectors/cuda/cupti/backend.h"
#include "src/base/errno_guard.h"

#include <dlfcn.h>

static struct {
    CUresult (*create)(CUevent *event, unsigned flags);
    CUresult (*record)(CUevent event, CUstream stream);
    CUresult (*elapsed)(float *ms, CUevent start, CUevent end);
    CUresult (*destroy)(CUevent event);
    CUresult (*is_capturing)(CUstream stream, CUstreamCaptureStatus *status);
    CUresult (*exchange_capture_mode)(CUstreamCaptureMode *mode);
    CUresult (*get_attributes)(unsigned count, CUpointer_attribute *names, void **values,
                               CUdeviceptr address);
} driver;

static bool open_driver(void)
{
    GPM_CLEAR_DLERROR;
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return library && (driver.create = dlsym(library, "cuEventCreate")) &&
           (driver.record = dlsym(library, "cuEventRecord")) &&
           (driver.elapsed = dlsym(library, "cuEventElapsedTime")) &&
           (driver.destroy = dlsym(library, "cuEventDestroy_v2")) &&
           (driver.is_capturing = dlsym(library, "cuStreamIsCapturing")) &&
           (driver.exchange_capture_mode = dlsym(library, "cuThreadExchangeStreamCaptureMode")) &&
           (driver.get_attributes = dlsym(library, "cuPointerGetAttributes"));
}

/* A capture may have begun with a call that CUPTI does not report. */
static bool can_record(void *queue)
{
    CUstreamCaptureStatus status;
    return !driver.is_capturing(queue, &status) && status == CU_STREAM_CAPTURE_STATUS_NONE;
}

static void *create(void)
{
    CUevent event;
    return driver.create(&event, CU_EVENT_DEFAULT) ? NULL : event;
}

static bool record(void *event, void *queue)
{
    return !driver.record(event, queue);
}

/* In any mode but the relaxed one, asking about an event can invalidate another thread's capture.
 */
static enum gpm_events_state read_events(void *start, void *end, double *ns)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (driver.exchange_capture_mode(&mode))
        return GPM_EVENTS_FAILED;
    float ms = 0;
    CUresult result = driver.elapsed(&ms, start, end);
    driver.exchange_capture_mode(&mode);
    *ns = 1e6 * ms;
    if (result == CUDA_ERROR_NOT_READY)
        return GPM_EVENTS_PENDING;
    return result ? GPM_EVENTS_FAILED : GPM_EVENTS_READ;
}

static void destroy(void *event)
{
    driver.destroy(event);
}

const struct gpm_event_functions gpm_event_functions = {.open = open_driver,
                                                        .can_record = can_record,
                                                        .create = create,
                                                        .record = record,
                                                        .read = read_events,
                                                        .destroy = destroy};

/* The driver succeeds, and gives zeros, for memory that it does not know. */
struct gpm_memory_place gpm_driver_locate(uint64_t address)
{
    CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0, is_managed = 0;
    int device = 0;
    if (driver.get_attributes(GPM_COUNT(names), names, (void *[]){&type, &is_managed, &device},
                              address) ||
        !type)
        return (struct gpm_memory_place){.kind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE};
    return (struct gpm_memory_place){.kind = is_managed ? CUPTI_ACTIVITY_MEMORY_KIND_MANAGED
                                             : type == CU_MEMORYTYPE_HOST
                                                 ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED
                                                 : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                     .device = (uint8_t)device};
}
