// `bench_recording CONFIG FOLDER SPEED` runs the shipped agent with its history in FOLDER. The time
// of day runs SPEED times as fast: at 20, a minute has six ticks of 500 ms, as it has by default.
#include "agent/agent.h"
#include "cli/cli.h"
#include "collectors/table.h"
#include "entry/entry.h"
#include "logging/logging.h"
#include "support/windows/fake_calls.h"

#include <windows.h>

#include <stdlib.h>
#include <string.h>

static uint64_t speed;

static void WINAPI get_hurried_time(FILETIME *time) {
    static uint64_t first;
    uint64_t now = 0;
    ((void(WINAPI *)(FILETIME *))wv_fake_call_real("GetSystemTimeAsFileTime"))(time);
    memcpy(&now, time, sizeof now);
    first = first ? first : now;
    now = first + (now - first) * speed;
    memcpy(time, &now, sizeof now);
}

static DWORD WINAPI do_nothing(void *unused) {
    (void)unused;
    return 0;
}

// The service starts with several threads at once, with a history or without. One stays, and Wine
// keeps a megabyte for the last that ends.
static void use_threads_as_the_service_does(void) {
    HANDLE thread = CreateThread(NULL, 0, do_nothing, NULL, 0, NULL);
    (void)WaitForSingleObject(thread, INFINITE);
    (void)CloseHandle(thread);
    wv_logging_apply(&(wv_log_config){.level = WV_LOG_INFO}, false);
    wv_log(WV_LOG_INFO, "started");
}

int wv_main(int argc, char **argv) {
    // Workers are this executable too.
    if (argc != 4 || strcmp(argv[1], "worker") == 0) {
        return wv_cli_main(argc, argv);
    }
    speed = strtoul(argv[3], NULL, 10);
    wv_fake_call_install("GetSystemTimeAsFileTime", get_hurried_time);
    wv_buffer errors = {0};
    wv_config *const config = wv_config_load(argv[1], wv_collectors, &errors);
    (void)fputs(wv_buffer_text(&errors), stderr);
    wv_buffer_free(&errors);
    use_threads_as_the_service_does();
    const wv_agent_settings settings = {.history_folder = argv[2]};
    return config && wv_agent_start(uv_default_loop(), config, &settings)
               ? uv_run(uv_default_loop(), UV_RUN_DEFAULT)
               : 1;
}
