# The unit tests run twice: as the library is compiled, and under ASan and UBSan.
if HAVE_CMOCKA
check_PROGRAMS += tests/unit/plain tests/unit/sanitized
endif
TESTS = $(check_PROGRAMS)

unit_sources = \
	tests/unit/unit.h tests/unit/main.c tests/unit/bins.c tests/unit/budget.c \
	tests/unit/containers.c tests/unit/gpu.c tests/unit/local_time.c tests/unit/polls.c \
	tests/unit/recording.c \
	src/device/clock_map.c src/device/event_offset.c src/device/launch_sampler.c \
	src/device/pending_launches.c \
	src/device/status.c

tests_unit_plain_SOURCES = $(unit_sources)
tests_unit_plain_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
tests_unit_plain_LDADD = librecorder.la libcommon.la $(CMOCKA_LIBS)

tests_unit_sanitized_SOURCES = $(unit_sources) $(librecorder_la_SOURCES) $(libcommon_la_SOURCES)
tests_unit_sanitized_CFLAGS = $(tests_unit_plain_CFLAGS) -fsanitize=address,undefined \
	-fno-sanitize-recover=all
# The optimizer would be slow, and remove accesses that the sanitizers check.
$(tests_unit_sanitized_OBJECTS): override CFLAGS += -O0
tests_unit_sanitized_LDADD = $(CMOCKA_LIBS)
