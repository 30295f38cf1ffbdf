// An HTTPS request, while each allocation and Windows call fails in turn. The certificate store and
// WinHTTP are stand-ins, so nothing is sent.
#include "base/http.h"
#include "faults/allocation.h"
#include "faults/windows/calls.h"
#include "support/heap.h"
#include "support/test.h"
#include "support/windows/fake_calls.h"

#include <windows.h>

#include <wincrypt.h>
#include <winhttp.h>

#include <string.h>

// The last is the server's, and the others are in the store.
typedef enum which { OLD, KEYLESS, RENEWED, FOREIGN, SERVERS, NONE } which;

enum { EXPIRY_S = 1240428288 }; // The FILETIME 0x01C9C380'00000000.

static CERT_INFO dates[NONE] = {[OLD].NotAfter = {0, 1},
                                [KEYLESS].NotAfter = {0, 3},
                                [RENEWED].NotAfter = {0, 2},
                                [FOREIGN].NotAfter = {0, 4},
                                [SERVERS].NotAfter = {0, 0x01C9C380}};
static CERT_CONTEXT certificates[NONE];

static const struct trial {
    const char *wanted;
    wv_http_failure outcome;
    which offered;
    bool may_offer_old; // If the renewed one cannot be read.
} trials[] = {
    {"CN=web01", WV_HTTP_ANSWERED, RENEWED, true},
    {"0000000000000000000000000000000000000000", WV_HTTP_ANSWERED, OLD},
    {"nobody", WV_HTTP_CLIENT_CERTIFICATE_MISSING, NONE},
    {NULL, WV_HTTP_ANSWERED, NONE}, // The server asks for one, and does without.
    {NULL, WV_HTTP_UNKNOWN_ISSUER, NONE},
};

static struct {
    const struct trial *trial;
    int held; // Certificates that are yet to be freed.
    DWORD protocols;
    WINHTTP_STATUS_CALLBACK callback;
    bool has_chosen;
    which offered;
    bool is_sent;
} seen;

static PCCERT_CONTEXT WINAPI keep_certificate(PCCERT_CONTEXT certificate) {
    seen.held += certificate != NULL;
    return certificate;
}

static BOOL WINAPI free_certificate(PCCERT_CONTEXT certificate) {
    seen.held -= certificate != NULL;
    return TRUE;
}

static PCCERT_CONTEXT WINAPI next_certificate(HCERTSTORE store, PCCERT_CONTEXT last) {
    (void)store;
    (void)free_certificate(last);
    const bool is_end =
        wv_fails_now("CertEnumCertificatesInStore") || last == &certificates[FOREIGN];
    return is_end ? NULL : keep_certificate(last ? last + 1 : certificates);
}

// Each byte of a thumbprint is the certificate's index.
static BOOL WINAPI get_property(PCCERT_CONTEXT certificate, DWORD id, void *value,
                                const DWORD *size) {
    if (id == CERT_SHA1_HASH_PROP_ID) {
        memset(value, (int)(certificate - certificates), *size);
    }
    return id == CERT_SHA1_HASH_PROP_ID || certificate != &certificates[KEYLESS];
}

static DWORD WINAPI get_name(PCCERT_CONTEXT certificate, DWORD type, DWORD flags, void *detail,
                             wchar_t *name, int size) {
    (void)type, (void)flags, (void)detail;
    const wchar_t *const own = certificate == &certificates[FOREIGN] ? L"web02" : L"web01";
    return (DWORD)wcslen(lstrcpynW(name, wv_fails_now("CertGetNameStringW") ? L"" : own, size)) + 1;
}

static BOOL WINAPI succeed(void) {
    return TRUE;
}

static void *WINAPI open_anything(void) {
    return certificates;
}

static BOOL WINAPI set_option(HINTERNET handle, DWORD option, const void *value) {
    (void)handle;
    if (option == WINHTTP_OPTION_SECURE_PROTOCOLS) {
        seen.protocols = *(const DWORD *)value;
    } else if (option == WINHTTP_OPTION_CLIENT_CERT_CONTEXT) {
        seen.has_chosen = true;
        seen.offered = value ? (which)((PCCERT_CONTEXT)value - certificates) : NONE;
    }
    return TRUE;
}

static BOOL WINAPI query_certificate(HINTERNET handle, DWORD option, PCCERT_CONTEXT *value) {
    (void)handle, (void)option;
    *value = keep_certificate(&certificates[SERVERS]);
    return TRUE;
}

static WINHTTP_STATUS_CALLBACK WINAPI set_callback(HINTERNET handle,
                                                   WINHTTP_STATUS_CALLBACK callback) {
    (void)handle;
    seen.callback = callback;
    return NULL;
}

static BOOL WINAPI shake_hands(HINTERNET handle, const wchar_t *headers, DWORD length, void *body,
                               DWORD size, DWORD total, DWORD_PTR context) {
    (void)headers, (void)length, (void)body, (void)size, (void)total;
    const bool is_trusted = seen.trial->outcome != WV_HTTP_UNKNOWN_ISSUER;
    DWORD flags = WINHTTP_CALLBACK_STATUS_FLAG_INVALID_CA;
    if (!is_trusted && seen.callback) {
        seen.callback(handle, context, WINHTTP_CALLBACK_STATUS_SECURE_FAILURE, &flags,
                      sizeof flags);
    }
    seen.is_sent = is_trusted && seen.has_chosen;
    SetLastError(is_trusted ? ERROR_WINHTTP_CLIENT_AUTH_CERT_NEEDED : ERROR_WINHTTP_SECURE_FAILURE);
    return seen.is_sent;
}

static BOOL WINAPI query_header(HINTERNET handle, DWORD header, const wchar_t *name,
                                wchar_t *value) {
    (void)handle, (void)name;
    return header == WINHTTP_QUERY_STATUS_CODE && lstrcpynW(value, L"204", 4);
}

static wv_http_reply ask(const struct trial *trial, size_t successes) {
    static const wv_url url = {true, false, "metrics.invalid", 443, "/"};
    const wv_http_request request = {&url,
                                     "POST",
                                     "",
                                     .proxy = "none",
                                     .client_certificate = trial->wanted,
                                     .timeout_ms = 60000,
                                     .skips_body = true};
    wv_http_session session = {0};
    wv_http_reply reply = {0};
    memset(&seen, 0, sizeof seen);
    seen.trial = trial;
    seen.offered = NONE;
    wv_fail_allocation_after(successes);
    wv_http_send(&session, &request, &reply);
    wv_http_session_close(&session);
    (void)wv_stop_failing_allocation();
    return reply;
}

// Nothing goes out over an older TLS, or under another identity than the one that was asked for.
static bool is_safe(const struct trial *trial, bool has_failed) {
    const DWORD tls1_2 = WINHTTP_FLAG_SECURE_PROTOCOL_TLS1_2;
    return !seen.is_sent || (seen.protocols % (2 * tls1_2) == tls1_2 &&
                             (seen.offered == trial->offered ||
                              (has_failed && trial->may_offer_old && seen.offered == OLD)) &&
                             trial->outcome == WV_HTTP_ANSWERED);
}

START_TEST(a_request_is_as_secure_as_ever_or_fails_and_nothing_is_left_open) {
    const struct trial *const trial = &trials[_i];
    ck_assert_int_eq(ask(trial, SIZE_MAX).failure, trial->outcome);
    size_t successes = 0;
    for (const char *failed = ""; failed; successes++) {
        const size_t heap = wv_test_heap_in_use();
        const wv_http_reply reply = ask(trial, successes);
        const bool has_leaked =
            wv_test_heap_in_use() > heap || wv_open_windows_objects() != 0 || seen.held != 0;
        failed = wv_failed_call();
        const bool is_right =
            (reply.failure == WV_HTTP_ANSWERED ? seen.is_sent && reply.status == 204
                                               : reply.error != 0) &&
            (reply.failure == trial->outcome || failed) &&
            (reply.certificate_expiry_s == EXPIRY_S || (failed && reply.certificate_expiry_s == 0));
        ck_assert_msg(is_right && is_safe(trial, failed) && !has_leaked,
                      "%s failing after %u calls: outcome %d, certificate %d%s",
                      failed ? failed : "nothing", (unsigned)successes, (int)reply.failure,
                      (int)seen.offered, has_leaked ? ", a leak" : "");
    }
    printf("%zu failures\n", successes - 1);
    ck_assert_uint_gt(successes, 20);
}
END_TEST

Suite *wv_test_suite(void) {
    for (which each = OLD; each < NONE; each++) {
        certificates[each].pCertInfo = &dates[each];
    }
    wv_fake_call_install("CertOpenStore", open_anything);
    wv_fake_call_install("CertCloseStore", succeed);
    wv_fake_call_install("CertEnumCertificatesInStore", next_certificate);
    wv_fake_call_install("CertDuplicateCertificateContext", keep_certificate);
    wv_fake_call_install("CertFreeCertificateContext", free_certificate);
    wv_fake_call_install("CertGetCertificateContextProperty", get_property);
    wv_fake_call_install("CertGetNameStringW", get_name);
    wv_fake_call_install("WinHttpOpen", open_anything);
    wv_fake_call_install("WinHttpConnect", open_anything);
    wv_fake_call_install("WinHttpOpenRequest", open_anything);
    wv_fake_call_install("WinHttpCloseHandle", succeed);
    wv_fake_call_install("WinHttpSetTimeouts", succeed);
    wv_fake_call_install("WinHttpSetOption", set_option);
    wv_fake_call_install("WinHttpQueryOption", query_certificate);
    wv_fake_call_install("WinHttpSetStatusCallback", set_callback);
    wv_fake_call_install("WinHttpSendRequest", shake_hands);
    wv_fake_call_install("WinHttpReceiveResponse", succeed);
    wv_fake_call_install("WinHttpQueryHeaders", query_header);
    wv_fail_windows_calls_too();
    TCase *const tests = tcase_create("faults_tls");
    tcase_add_loop_test(tests, a_request_is_as_secure_as_ever_or_fails_and_nothing_is_left_open, 0,
                        ARRAYSIZE(trials));
    Suite *const suite = suite_create("faults_tls");
    suite_add_tcase(suite, tests);
    return suite;
}
