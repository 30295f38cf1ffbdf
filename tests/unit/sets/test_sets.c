// What a set can say, and when it runs.
#include "base/clock.h"
#include "support/process_builder.h"
#include "support/role_host.h"

#define SET(keys, object) "{'sets': {'shop': {" keys "'objects': {" object "}}}}"
#define WAITING "'metrics': {'metric': 'waiting', 'counter': 'Length'}"

static wv_fake_instance *add_queue(const char *name, uint64_t length) {
    wv_fake_instance *const instance = add("Queue", name);
    wv_fake_set(instance, "Length", length);
    return instance;
}

static const struct {
    const char *rule, *merge, *tags;
    double value;
    size_t series;
} rules[] = {
    {"", "sum", "instance:eu/paid #1", 1, 4},
    {"'instances': '<region>/<queue> #*',", "sum", "region:eu,queue:paid", 3, 2},
    {"'instances': '<region>/*',", "max", "region:eu", 2, 2},
    {"'instances': '<region>/*',", "min", "region:eu", 1, 2},
    {"'instances': '<region>/*',", "mean", "region:eu", 1.5, 2},
    {"'instances': ['<region>/*', '<instance>'],", "sum", "instance:\\\\*\\a(1)", 8, 3},
    {"'instances': '||?|<share>',", "sum", "share:a(1)", 8, 1},
    {"'instances': '*',", "sum", "", 15, 1},
    {"'instances': 'US/paid #1',", "sum", "", 4, 1},
    {"'instances': '*', 'exclude_instances': 'eu/*',", "sum", "", 12, 1},
    {"'instances': 'us/<queue> *', 'instance_tag': 'whole', 'tags': 'a:b',", "sum",
     "a:b,queue:paid,whole:us/paid #1", 4, 1},
    {"'total': 'only',", "sum", "", 100, 1},
    {"'total': 'if_others',", "sum", "", 100, 1},
    {"'total': 'if_alone', 'instances': 'us/<queue> *',", "sum", "queue:paid", 4, 1},
    {"'total': 'if_alone', 'instances': 'asia/<queue>',", "sum", "", 100, 1},
};

START_TEST(an_objects_rule_picks_tags_and_merges_its_instances) {
    add_queue("_Total", 100);
    add_queue("eu/paid #1", 1);
    add_queue("eu/paid #2", 2);
    add_queue("us/paid #1", 4);
    add_queue("\\\\*\\a(1)", 8);
    char config[400];
    (void)snprintf(config, sizeof config,
                   SET("", "'object': 'Queue', %s 'metrics': {'metric': 'waiting', 'counter': "
                           "'Length', 'merge': '%s'}"),
                   rules[_i].rule, rules[_i].merge);
    configure(config);
    tick(1);
    WV_ASSERT_SENT("waiting", rules[_i].tags, rules[_i].value);
    ck_assert_uint_eq(wv_harness_count(harness, "*"), rules[_i].series);
    ck_assert_str_eq(wv_harness_log(harness), "");
}
END_TEST

START_TEST(a_total_without_others_is_not_sent_if_others) {
    add_queue("_Total", 0);
    configure(SET("", "'object': 'Queue', 'total': 'if_others', " WAITING));
    tick(1);
    ck_assert_uint_eq(wv_harness_count(harness, "*"), 0);
}
END_TEST

// A rate has no value in the first tick.
START_TEST(a_metric_without_a_value_does_not_give_its_unit_to_another_of_its_name) {
    wv_fake_set(add_queue("a", 1), "Total", 5);
    wv_fake_set(add_queue("b", 2), "Total", 5);
    configure("{'sets': {'shop': {'objects': [{'object': 'Queue', 'metrics': {'metric': 'waiting', "
              "'counter': 'Total', 'value': 'rate', 'unit': 'ms'}}, {'object': 'Queue', 'metrics': "
              "{'metric': 'waiting', 'counter': 'Length', 'unit': 'seconds'}}]}}}");
    tick(1);
    WV_ASSERT_SENT("waiting", "instance:b", 2);
    ck_assert_str_eq(wv_harness_find(harness, "waiting", "instance:b")->metric->unit, "seconds");
}
END_TEST

START_TEST(a_later_name_is_read_only_when_the_earlier_is_absent) {
    add_queue(NULL, 1);
    wv_fake_set(add("Old Queue", NULL), "Size", 2);
    configure(SET("", "'object': ['New Queue', 'Queue', 'Old Queue'], 'metrics': {'metric': "
                      "'waiting', 'counter': {'name': ['Length', 'Size']}}"));
    tick(1);
    WV_ASSERT_SENT("waiting", "", 1);
    ck_assert_uint_eq(wv_harness_fetches(harness, WV_SOURCE_COUNTER_BLOCK), 1);
    wv_fake_object_hide(wv_fake_object_add(server, "Queue"), true);
    tick(1);
    WV_ASSERT_SENT("waiting", "", 2);
    ck_assert_str_eq(wv_harness_log(harness), "");
}
END_TEST

static void install_sql_server(const char *prefix, uint64_t connections) {
    char object[100];
    (void)snprintf(object, sizeof object, "%s:General Statistics", prefix);
    wv_fake_set(add(object, NULL), "User Connections", connections);
}

START_TEST(a_role_that_is_installed_later_is_found_with_each_of_its_instances) {
    configure("{}");
    tick(2);
    ck_assert(wv_harness_stands_by(harness, "sqlserver"));
    install_sql_server("SQLServer", 1);
    tick(6);
    WV_ASSERT_SENT("sqlserver.stats.connections", "sql_instance:MSSQLSERVER", 1);
    install_sql_server("MSSQL$MICROSOFT##WID", 2);
    install_sql_server("MSAS16", 3);
    tick(2);
    WV_ASSERT_SENT("sqlserver.stats.connections", "sql_instance:MICROSOFT##WID", 2);
    ck_assert_uint_eq(wv_harness_count(harness, "sqlserver.stats.connections"), 2);
    ck_assert(!wv_harness_stands_by(harness, "sqlserver"));
}
END_TEST

START_TEST(a_role_is_found_when_its_service_runs_and_stays_when_it_stops) {
    add_queue(NULL, 5);
    configure(SET("'when': {'object': 'Que*', 'service': 'Shop*', 'registry': 'HKLM|Shop'},",
                  "'object': 'Queue', " WAITING));
    set_services("ShopSvc ", WV_SERVICE_STOPPED);
    set_registry(false);
    tick(7);
    ck_assert(wv_harness_stands_by(harness, "shop"));
    set_services("ShopSvc ", _i == 0 ? WV_SERVICE_RUNNING : WV_SERVICE_STOPPED);
    set_registry(_i == 1);
    tick(6);
    WV_ASSERT_SENT("waiting", "", 5);
    set_services("ShopSvc ", WV_SERVICE_STOPPED);
    set_registry(false);
    wv_counter_server_rebuild(server);
    tick(7);
    WV_ASSERT_SENT("waiting", "", 5);
}
END_TEST

START_TEST(the_config_decides_which_sets_run) {
    static const struct {
        const char *config;
        bool sql, print, dns;
    } cases[] = {
        {"{}", true},
        {"{'auto_sets': false}"},
        {"{'auto_sets': false, 'collectors': {'sqlserver': {'detail': 'full'}}}", true},
        {"{'collectors': {'sqlserver': false, 'print': true, 'dns': true}}", false, true},
        {"{'collectors': {'dns': {'always': true}}}", true, false, true},
    };
    install_sql_server("SQLServer", 1);
    wv_fake_set(add("Print Queue", "_Total"), "Jobs", 1);
    wv_fake_set(add("DNS", NULL), "Total Query Received/sec", 1);
    for (size_t i = 0; i < WV_COUNT_OF(cases); i++) {
        configure(cases[i].config);
        tick(1);
        ck_assert_uint_eq(wv_harness_count(harness, "sqlserver.*"), cases[i].sql);
        ck_assert_uint_eq(wv_harness_count(harness, "windows.print.*"), cases[i].print);
        ck_assert_uint_eq(wv_harness_count(harness, "windows.dns.*"), cases[i].dns);
    }
}
END_TEST

START_TEST(a_reload_keeps_the_rates_of_a_set_and_follows_its_changes) {
#define ARRIVALS(name) "'object': 'Queue', 'metrics': {'metric': '" name "', 'counter': 'In'}"
    wv_fake_set_rate(add("Queue", NULL), "In", 7);
    configure(SET("", ARRIVALS("arrivals")));
    tick(1);
    for (int i = 0; i < 3; i++) {
        configure(SET("", ARRIVALS("arrivals")));
        wv_fake_object_add(server, i == 1 ? "Another" : "Queue");
        tick(1);
        WV_ASSERT_SENT("arrivals", "", 7);
    }
    configure(SET("", ARRIVALS("renamed")));
    tick(2);
    WV_ASSERT_SENT("renamed", "", 7);
    WV_ASSERT_NOT_SENT("arrivals", "");
}
END_TEST

static wv_fake_instance *add_database(const char *name) {
    wv_fake_instance *const instance = add("SQLServer:Databases", name);
    wv_fake_set(instance, "Percent Log Used", 1);
    return instance;
}

static bool is_sent(const char *database) {
    char tags[100];
    (void)snprintf(tags, sizeof tags, "sql_instance:MSSQLSERVER,database:%s", database);
    return wv_harness_find(harness, "windows.sqlserver.database.log_used_pct", tags) != NULL;
}

START_TEST(two_thousand_databases_keep_a_stable_choice_and_say_what_is_left_out) {
    install_sql_server("SQLServer", 1);
    wv_fake_instance *first = NULL;
    for (int i = 1999; i >= 0; i--) {
        char name[16];
        (void)snprintf(name, sizeof name, "db%04d", i);
        first = add_database(name);
    }
    configure("{}");
    tick(1);
    ck_assert_uint_eq(wv_harness_count(harness, "*log_used_pct"), 200);
    ck_assert(is_sent("db0000") && is_sent("db0199"));
    WV_ASSERT_SENT("winvitals.sets.left_out", "collector:sqlserver,object:SQLServer:Databases",
                   1800);
    add_database("aaa");
    wv_fake_instance_remove(first);
    tick(1);
    ck_assert(!is_sent("aaa") && is_sent("db0199") && !is_sent("db0200"));
    wv_harness_tick(harness, 300000);
    ck_assert(is_sent("aaa") && is_sent("db0199") && !is_sent("db0200"));
    ck_assert_uint_eq(wv_harness_log_count(harness,
                                           "set sqlserver leaves out 1800 of the 2000 "
                                           "instances of \"SQLServer:Databases\", such as"),
                      1);

    configure("{'collectors': {'sqlserver': {'include_instances': 'db19*', 'exclude_instances': "
              "'db190?'}}}");
    tick(1);
    ck_assert_uint_eq(wv_harness_count(harness, "*log_used_pct"), 90);
    ck_assert_uint_eq(wv_harness_count(harness, "winvitals.sets.left_out"), 0);
    configure("{'collectors': {'sqlserver': {'max_instances': 3}}}");
    tick(1);
    ck_assert_uint_eq(wv_harness_count(harness, "*log_used_pct"), 3);
}
END_TEST

START_TEST(a_name_that_the_host_lacks_is_logged_once_with_the_nearest) {
    static const char *const cases[][2] = {
        {SET("", "'object': 'Queeu', " WAITING),
         "set shop: this host has no object with the English name \"Queeu\" (the nearest is "
         "\"Queue\")"},
        {SET("", "'object': 'Queue', 'metrics': {'metric': 'm', 'counter': 'Lenght'}"),
         "set shop: object \"Queue\" has no counter \"Lenght\" (the nearest is \"Length\")"},
        {SET("", "'object': 'Queue', 'instances': '<a>:<b>', " WAITING),
         "no instance of object \"Queue\" fits \"<a>:<b>\" now; one is called \"paid\""},
        {SET("", "'object': 'Queue', 'total': 'only', " WAITING),
         "object \"Queue\" has no instance \"_Total\""},
        {SET("", "'object': 'Length', " WAITING), "no provider returns object \"Length\""},
        {SET("", "'object': 'Queeu', 'optional': true, " WAITING), NULL},
        {SET("", "'object': 'Queue', 'metrics': {'metric': 'm', 'counter': 'X', 'optional': true}"),
         NULL},
    };
    add_queue("paid", 1);
    for (size_t i = 0; i < WV_COUNT_OF(cases); i++) {
        configure(cases[i][0]);
        tick(1);
        const size_t lines = wv_harness_log_count(harness, "warning");
        tick(3);
        ck_assert_msg(cases[i][1] ? wv_harness_log_count(harness, cases[i][1]) == 1
                                  : !wv_harness_log_count(harness, "\"X\""),
                      "%s", wv_harness_log(harness));
        ck_assert_uint_eq(wv_harness_log_count(harness, "warning"), lines);
        ck_assert(wv_harness_is_up(harness, "shop"));
    }
}
END_TEST

START_TEST(a_provider_that_hangs_takes_down_its_own_set_alone) {
    install_sql_server("SQLServer", 1);
    add_queue(NULL, 5);
    wv_fake_object_refuse(wv_fake_object_add(server, "Queue"), WV_ANSWER_HUNG, 0);
    configure(SET("", "'object': 'Queue', " WAITING));
    tick(1);
    ck_assert(!wv_harness_is_up(harness, "shop") && wv_harness_is_up(harness, "sqlserver"));
}
END_TEST

START_TEST(a_roles_services_are_reported_once_they_have_run) {
    install_sql_server("SQLServer", 1);
    harness = wv_harness_open("{}", wv_collectors);
    wv_counter_server_attach(server, harness);
    wv_buffer list = {0};
    wv_fake_process process = {.pid = 40, .name = "sqlservr.exe", .threads = 1};
    process.values[WV_PROCESS_PRIVATE_BYTES] = 4096;
    set_services("MSSQLSERVER Spooler ", WV_SERVICE_STOPPED);
    for (int i = 0; i < 4; i++) {
        process.values[WV_PROCESS_USER_TIME] += 25000000;
        wv_buffer_clear(&list);
        wv_fake_process_write(&(wv_process_writer){.data = &list}, &process);
        wv_harness_answer(harness, WV_SOURCE_PROCESS_LIST, NULL, list.data, list.size);
        tick(1);
        if (i == 1) {
            ck_assert_uint_eq(wv_harness_count(harness, "windows.role.*"), 0);
            set_services("MSSQLSERVER Spooler ", WV_SERVICE_RUNNING);
        }
    }
    wv_buffer_free(&list);
#define ROLE "role:sqlserver,windows_service:MSSQLSERVER"
    WV_ASSERT_SENT("windows.role.service.running", ROLE, 1);
    WV_ASSERT_SENT("windows.role.cpu.pct", ROLE, 25);
    WV_ASSERT_SENT("windows.role.mem.private", ROLE, 4096);
    // A crash loop: the process is 5 s old at the next sample, and has used 4 s.
    process.created = wv_filetime_of(wv_harness_now(harness)) + 50000000;
    process.values[WV_PROCESS_USER_TIME] = 40000000;
    wv_harness_processes(harness, &process, 1);
    tick(1);
    WV_ASSERT_SENT("windows.role.cpu.pct", ROLE, 40);
    set_services("MSSQLSERVER Spooler ", WV_SERVICE_STOPPED);
    tick(1);
    WV_ASSERT_SENT("windows.role.service.running", ROLE, 0);
    ck_assert_uint_eq(wv_harness_count(harness, "windows.role.*"), 1);
    configure("{'auto_sets': false}");
    tick(3);
    ck_assert(wv_harness_stands_by(harness, "roles"));
}
END_TEST

Suite *wv_test_suite(void) {
    Suite *const suite = suite_create("sets");
    TCase *const tests = role_case(suite);
    tcase_add_loop_test(tests, an_objects_rule_picks_tags_and_merges_its_instances, 0,
                        WV_COUNT_OF(rules));
    tcase_add_test(tests, a_total_without_others_is_not_sent_if_others);
    tcase_add_test(tests, a_metric_without_a_value_does_not_give_its_unit_to_another_of_its_name);
    tcase_add_test(tests, a_later_name_is_read_only_when_the_earlier_is_absent);
    tcase_add_test(tests, a_role_that_is_installed_later_is_found_with_each_of_its_instances);
    tcase_add_loop_test(tests, a_role_is_found_when_its_service_runs_and_stays_when_it_stops, 0, 2);
    tcase_add_test(tests, the_config_decides_which_sets_run);
    tcase_add_test(tests, a_reload_keeps_the_rates_of_a_set_and_follows_its_changes);
    tcase_add_test(tests, two_thousand_databases_keep_a_stable_choice_and_say_what_is_left_out);
    tcase_add_test(tests, a_name_that_the_host_lacks_is_logged_once_with_the_nearest);
    tcase_add_test(tests, a_provider_that_hangs_takes_down_its_own_set_alone);
    tcase_add_test(tests, a_roles_services_are_reported_once_they_have_run);
    return suite;
}
