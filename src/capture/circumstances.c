/* What a reader of the capture must be told about how and where it was made. */
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>

#include "capture/save.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcu
#define CONFIG_CONTEXT_ID BIT(6)
#define CONFIG_VMID_FROM_CONTEXT_ID (BIT(7) | BIT(15))

static bool in_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != INITIAL_PID_NAMESPACE;
}

static bool every_tracer_has(const struct recording *recording, uint32_t bits)
{
	vector_foreach_item(source, &recording->sources) {
		uint32_t config = 0;

		snapshot_register(source, "TRCCONFIGR", &config);
		if ((config & bits) != bits)
			return false;
	}
	return true;
}

/* Returns why threads cannot be told apart, or NULL. */
static const char *find_thread_ids(const struct finished_capture *capture,
				   struct manifest *manifest)
{
	bool in_vmid = capture->topology->kernel_at_el2;

	if (in_pid_namespace())
		return "the trace holds the thread IDs of another PID namespace";
	if (!every_tracer_has(capture->recording,
			      in_vmid ? CONFIG_VMID_FROM_CONTEXT_ID : CONFIG_CONTEXT_ID))
		return in_vmid ? "sysfs cannot ask this tracer for the thread IDs of a VHE kernel"
			       : "this tracer does not record thread IDs";
	manifest->thread_ids = in_vmid ? THREAD_ID_IN_VMID : THREAD_ID_IN_CONTEXT_ID;
	return NULL;
}

static bool warn(struct arena *arena, struct manifest *manifest, const char *consequence,
		 const char *cause)
{
	const char *text = cause ? arena_printf(arena, "%s: %s", consequence, cause) : NULL;

	return !cause || (text && vector_push(arena, &manifest->warnings, text));
}

static bool describe_request(struct arena *arena, const struct capture_request *request,
			     struct manifest_request *described)
{
	described->duration_ms = request->duration_ms;
	described->buffer_size = request->buffer_size;
	described->sink = request->sink;
	for (char *const *word = request->command; word && *word; word++) {
		if (!string_list_add(arena, &described->command, *word))
			return false;
	}
	return true;
}

static void describe_board(struct arena *arena, const struct cskit_topology *topology,
			   struct manifest *manifest)
{
	time_t now = time(NULL);
	struct utsname system;
	struct tm parts;
	char date[32];

	if (gmtime_r(&now, &parts) && strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%SZ", &parts))
		manifest->created = arena_strdup(arena, date);
	if (uname(&system) == 0)
		manifest->board.kernel = arena_strdup(arena, system.release);
	manifest->board.model = topology->model;
}

bool describe_circumstances(struct arena *arena, const struct finished_capture *capture,
			    struct manifest *manifest)
{
	describe_board(arena, capture->topology, manifest);
	vector_foreach_item(warning, &capture->routing->warnings) {
		if (!vector_push(arena, &manifest->warnings, warning))
			return false;
	}
	return describe_request(arena, capture->request, &manifest->request) &&
	       warn(arena, manifest, "processes at the same address cannot be told apart",
		    find_thread_ids(capture, manifest)) &&
	       warn(arena, manifest, "code that was loaded during the capture is missing",
		    capture->task_watch_failure);
}
