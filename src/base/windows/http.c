#include "base/http.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "base/windows/system.h"
#include "base/windows/wide.h"
#include "winvitals/version.h"

#include <wincrypt.h>
#include <winhttp.h>

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// Older SDKs lack these.
enum { PROTOCOL_TLS1_3 = 0x2000, NO_PRIVATE_KEY = 12185, NO_ACCESS_TO_PRIVATE_KEY = 12186 };

enum { CHUNK_BYTES = 4096, MAX_HEADER = 2048, THUMBPRINT_BYTES = 20 };

// The functions that are used, from two DLLs that nothing else needs.
typedef struct library {
    HINTERNET(WINAPI *open)(LPCWSTR, DWORD, LPCWSTR, LPCWSTR, DWORD);
    HINTERNET(WINAPI *connect)(HINTERNET, LPCWSTR, INTERNET_PORT, DWORD);
    HINTERNET(WINAPI *open_request)
    (HINTERNET, LPCWSTR, LPCWSTR, LPCWSTR, LPCWSTR, LPCWSTR *, DWORD);
    BOOL(WINAPI *set_option)(HINTERNET, DWORD, LPVOID, DWORD);
    BOOL(WINAPI *query_option)(HINTERNET, DWORD, LPVOID, LPDWORD);
    BOOL(WINAPI *set_timeouts)(HINTERNET, int, int, int, int);
    WINHTTP_STATUS_CALLBACK(WINAPI *set_callback)
    (HINTERNET, WINHTTP_STATUS_CALLBACK, DWORD, DWORD_PTR);
    BOOL(WINAPI *add_headers)(HINTERNET, LPCWSTR, DWORD, DWORD);
    BOOL(WINAPI *send)(HINTERNET, LPCWSTR, DWORD, LPVOID, DWORD, DWORD, DWORD_PTR);
    BOOL(WINAPI *receive)(HINTERNET, LPVOID);
    BOOL(WINAPI *query_headers)(HINTERNET, DWORD, LPCWSTR, LPVOID, LPDWORD, LPDWORD);
    BOOL(WINAPI *read)(HINTERNET, LPVOID, DWORD, LPDWORD);
    BOOL(WINAPI *close)(HINTERNET);
    BOOL(WINAPI *parse_time)(LPCWSTR, SYSTEMTIME *);
    BOOL(WINAPI *system_proxy)(WINHTTP_PROXY_INFO *);
    HCERTSTORE(WINAPI *open_store)(LPCSTR, DWORD, HCRYPTPROV_LEGACY, DWORD, const void *);
    BOOL(WINAPI *close_store)(HCERTSTORE, DWORD);
    PCCERT_CONTEXT(WINAPI *next_certificate)(HCERTSTORE, PCCERT_CONTEXT);
    PCCERT_CONTEXT(WINAPI *keep_certificate)(PCCERT_CONTEXT);
    BOOL(WINAPI *free_certificate)(PCCERT_CONTEXT);
    BOOL(WINAPI *get_property)(PCCERT_CONTEXT, DWORD, void *, DWORD *);
    DWORD(WINAPI *get_name)(PCCERT_CONTEXT, DWORD, DWORD, void *, LPWSTR, DWORD);
} library;

// These come before any that only TLS needs.
enum { WINHTTP_FUNCTIONS = 15 };

static bool load(library *api, bool with_certificates) {
    // In the order of the fields.
    static const char *const names[] = {
        "WinHttpOpen",
        "WinHttpConnect",
        "WinHttpOpenRequest",
        "WinHttpSetOption",
        "WinHttpQueryOption",
        "WinHttpSetTimeouts",
        "WinHttpSetStatusCallback",
        "WinHttpAddRequestHeaders",
        "WinHttpSendRequest",
        "WinHttpReceiveResponse",
        "WinHttpQueryHeaders",
        "WinHttpReadData",
        "WinHttpCloseHandle",
        "WinHttpTimeToSystemTime",
        "WinHttpGetDefaultProxyConfiguration",
        "CertOpenStore",
        "CertCloseStore",
        "CertEnumCertificatesInStore",
        "CertDuplicateCertificateContext",
        "CertFreeCertificateContext",
        "CertGetCertificateContextProperty",
        "CertGetNameStringW",
    };
    wv_function found[ARRAYSIZE(names)] = {0};
    _Static_assert(sizeof found == sizeof *api, "a name for each field");
    for (size_t i = 0; i < (with_certificates ? ARRAYSIZE(names) : WINHTTP_FUNCTIONS); i++) {
        found[i] =
            wv_system_function(i < WINHTTP_FUNCTIONS ? L"winhttp.dll" : L"crypt32.dll", names[i]);
        if (!found[i]) {
            return false;
        }
    }
    memcpy(api, (const void *)found, sizeof found);
    return true;
}

static uint64_t unix_seconds(FILETIME time) {
    const uint64_t count = (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
    return count > WV_FILETIME_AT_UNIX_EPOCH ? (count - WV_FILETIME_AT_UNIX_EPOCH) / 10000000 : 0;
}

// The client's certificate

// Windows' own dialog shows a thumbprint with blanks, and with an invisible mark before it.
static bool has_thumbprint(const library *api, PCCERT_CONTEXT certificate, const char *wanted) {
    BYTE hash[THUMBPRINT_BYTES];
    DWORD size = sizeof hash;
    if (!api->get_property(certificate, CERT_SHA1_HASH_PROP_ID, hash, &size)) {
        return false;
    }
    size_t digits = 0;
    for (; *wanted; wanted++) {
        if (*wanted == ' ' || *wanted == ':' || (uint8_t)*wanted >= 0x80) {
            continue;
        }
        if (digits == 2 * sizeof hash ||
            tolower(*wanted) != "0123456789abcdef"[hash[digits / 2] >> (digits % 2 ? 0 : 4) & 15]) {
            return false;
        }
        digits++;
    }
    return digits == 2 * sizeof hash;
}

static bool has_subject(const library *api, PCCERT_CONTEXT certificate, const char *wanted) {
    wchar_t wide[256] = L"";
    (void)api->get_name(certificate, CERT_NAME_SIMPLE_DISPLAY_TYPE, 0, NULL, wide, ARRAYSIZE(wide));
    wv_buffer name = {0};
    wv_buffer_add_wide(&name, wide);
    const char *const bare = wv_text_after_nocase(wanted, "CN=");
    const bool is_equal = wv_text_equal_nocase(wv_buffer_text(&name), bare ? bare : wanted);
    wv_buffer_free(&name);
    return is_equal;
}

// Of those that have a key and have begun to be valid, the one that lasts longest. So a renewed one
// takes over by itself.
static PCCERT_CONTEXT find_certificate(const library *api, const char *wanted) {
    HCERTSTORE store = api->open_store(CERT_STORE_PROV_SYSTEM_W, 0, 0,
                                       CERT_SYSTEM_STORE_LOCAL_MACHINE | CERT_STORE_READONLY_FLAG |
                                           CERT_STORE_OPEN_EXISTING_FLAG,
                                       L"MY");
    if (!store) {
        return NULL;
    }
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    PCCERT_CONTEXT best = NULL;
    for (PCCERT_CONTEXT next = NULL; (next = api->next_certificate(store, next)) != NULL;) {
        DWORD size = 0;
        if ((has_thumbprint(api, next, wanted) || has_subject(api, next, wanted)) &&
            api->get_property(next, CERT_KEY_PROV_INFO_PROP_ID, NULL, &size) &&
            CompareFileTime(&next->pCertInfo->NotBefore, &now) <= 0 &&
            (!best ||
             CompareFileTime(&next->pCertInfo->NotAfter, &best->pCertInfo->NotAfter) > 0)) {
            (void)api->free_certificate(best);
            best = api->keep_certificate(next);
        }
    }
    (void)api->close_store(store, 0);
    return best;
}

// The request

typedef struct call {
    library api;
    const wv_http_request *request;
    wv_http_reply *reply;
    HINTERNET handle;
    DWORD certificate_flags; // What was wrong with the server's.
    bool was_asked_for_certificate;
} call;

static bool set_number(const call *self, HINTERNET handle, DWORD option, DWORD value) {
    return self->api.set_option(handle, option, &value, sizeof value);
}

static uint32_t open_session(const call *self, wv_http_session *session) {
    const wv_http_request *const request = self->request;
    const char *const proxy = request->url->is_loopback ? "none" : request->proxy;
    // A connection that is kept open would go on with the certificate that it began with.
    const char *const certificate = request->client_certificate ? request->client_certificate : "";
    const uint64_t settings =
        wv_hash(wv_hash(0, proxy, strlen(proxy) + 1), certificate, strlen(certificate));
    if (session->handle && session->settings == settings) {
        return ERROR_SUCCESS;
    }
    wv_http_session_close(session);
    // The automatic mode would add a user's settings, and log on to the proxy by itself.
    const DWORD access = strcmp(proxy, "none") == 0     ? WINHTTP_ACCESS_TYPE_NO_PROXY
                         : strcmp(proxy, "system") == 0 ? WINHTTP_ACCESS_TYPE_DEFAULT_PROXY
                                                        : WINHTTP_ACCESS_TYPE_NAMED_PROXY;
    wchar_t *const name = wv_widen(proxy);
    if (!name) {
        return ERROR_NOT_ENOUGH_MEMORY;
    }
    *session = (wv_http_session){
        self->api.open(L"winvitals/" WV_VERSION, access,
                       access == WINHTTP_ACCESS_TYPE_NAMED_PROXY ? name : NULL, NULL, 0),
        settings, (wv_function)self->api.close};
    // A Windows without TLS 1.3 refuses its flag.
    const DWORD tls1_2 = WINHTTP_FLAG_SECURE_PROTOCOL_TLS1_2;
    const bool is_open =
        session->handle &&
        (set_number(self, session->handle, WINHTTP_OPTION_SECURE_PROTOCOLS,
                    tls1_2 | PROTOCOL_TLS1_3) ||
         set_number(self, session->handle, WINHTTP_OPTION_SECURE_PROTOCOLS, tls1_2));
    const uint32_t error = is_open ? ERROR_SUCCESS : wv_last_error();
    free(name);
    if (!is_open) {
        wv_http_session_close(session);
    }
    return error;
}

// The error code says only that the certificate failed, and this says why.
static void CALLBACK on_secure_failure(HINTERNET handle, DWORD_PTR context, DWORD status,
                                       void *flags, DWORD size) {
    (void)handle;
    if (context && status == WINHTTP_CALLBACK_STATUS_SECURE_FAILURE && size == sizeof(DWORD)) {
        ((call *)context)->certificate_flags =
            *(const DWORD *)flags; // NOLINT(performance-no-int-to-ptr)
    }
}

static uint32_t set_options(const call *self, const wchar_t *headers) {
    const library *const api = &self->api;
    const int timeout = (int)self->request->timeout_ms;
    (void)api->set_callback(self->handle, on_secure_failure, WINHTTP_CALLBACK_FLAG_SECURE_FAILURE,
                            0);
    // A redirect would carry the headers to whichever host it names.
    const bool is_set =
        set_number(self, self->handle, WINHTTP_OPTION_REDIRECT_POLICY,
                   WINHTTP_OPTION_REDIRECT_POLICY_NEVER) &&
        set_number(self, self->handle, WINHTTP_OPTION_DISABLE_FEATURE,
                   WINHTTP_DISABLE_REDIRECTS | WINHTTP_DISABLE_AUTHENTICATION |
                       WINHTTP_DISABLE_COOKIES) &&
        api->set_timeouts(self->handle, timeout, timeout, timeout, timeout) &&
        set_number(self, self->handle, WINHTTP_OPTION_RECEIVE_RESPONSE_TIMEOUT, (DWORD)timeout) &&
        (!*headers || api->add_headers(self->handle, headers, (DWORD)-1, WINHTTP_ADDREQ_FLAG_ADD));
    if (!is_set || !self->request->client_certificate || !self->request->url->is_https) {
        return is_set ? ERROR_SUCCESS : wv_last_error();
    }
    PCCERT_CONTEXT certificate = find_certificate(api, self->request->client_certificate);
    if (!certificate) {
        return (uint32_t)CRYPT_E_NOT_FOUND;
    }
    CERT_CONTEXT *const writable =
        (CERT_CONTEXT *)(uintptr_t)certificate; // NOLINT(performance-no-int-to-ptr)
    const uint32_t error = api->set_option(self->handle, WINHTTP_OPTION_CLIENT_CERT_CONTEXT,
                                           writable, sizeof *writable)
                               ? ERROR_SUCCESS
                               : wv_last_error();
    (void)api->free_certificate(certificate);
    return error;
}

static uint32_t send_once(call *self) {
    const wv_buffer *const body = self->request->body;
    const DWORD size = body ? (DWORD)body->size : 0;
    return self->api.send(self->handle, NULL, 0, size > 0 ? body->data : NULL, size, size,
                          (DWORD_PTR)self) &&
                   self->api.receive(self->handle, NULL)
               ? ERROR_SUCCESS
               : wv_last_error();
}

// WinHTTP stops when a server asks for a certificate, even if the server would do without.
static uint32_t send_request(call *self) {
    const uint32_t error = send_once(self);
    self->was_asked_for_certificate = error == ERROR_WINHTTP_CLIENT_AUTH_CERT_NEEDED;
    return self->was_asked_for_certificate &&
                   self->api.set_option(self->handle, WINHTTP_OPTION_CLIENT_CERT_CONTEXT, NULL, 0)
               ? send_once(self)
               : error;
}

// The reply

// Empty if there is none, or if it is too long.
static void read_header(const call *self, DWORD which, wchar_t *value) {
    DWORD size = MAX_HEADER * sizeof *value;
    if (!self->api.query_headers(self->handle, which, NULL, value, &size, NULL)) {
        value[0] = L'\0';
    }
}

static uint64_t parse_date(const call *self, const wchar_t *text) {
    SYSTEMTIME parts = {0};
    FILETIME time;
    return *text && self->api.parse_time(text, &parts) && SystemTimeToFileTime(&parts, &time)
               ? unix_seconds(time)
               : 0;
}

static void read_headers(const call *self) {
    wv_http_reply *const reply = self->reply;
    wchar_t value[MAX_HEADER];
    read_header(self, WINHTTP_QUERY_STATUS_CODE, value);
    reply->status = (uint32_t)wcstoul(value, NULL, 10);
    read_header(self, WINHTTP_QUERY_DATE, value);
    reply->server_time_s = parse_date(self, value);
    read_header(self, WINHTTP_QUERY_RETRY_AFTER, value);
    if (value[wcsspn(value, L"0123456789")] == L'\0') {
        reply->retry_after_s = wcstoul(value, NULL, 10);
    } else {
        // The date is by the server's clock.
        const uint64_t now_s =
            reply->server_time_s ? reply->server_time_s : wv_now().unix_ns / WV_NS_PER_SECOND;
        reply->retry_after_s = wv_later(parse_date(self, value), now_s) - now_s;
    }
    read_header(self, WINHTTP_QUERY_LOCATION, value);
    wv_buffer location = {0};
    wv_buffer_add_wide(&location, value);
    wv_text_copy_printable(reply->location, sizeof reply->location, wv_buffer_text(&location));
    wv_buffer_free(&location);
}

static void read_certificate(const call *self) {
    PCCERT_CONTEXT certificate = NULL;
    DWORD size = sizeof(PCCERT_CONTEXT);
    if (self->request->url->is_https &&
        self->api.query_option(self->handle, WINHTTP_OPTION_SERVER_CERT_CONTEXT,
                               (void *)&certificate, &size) &&
        certificate) {
        self->reply->certificate_expiry_s = unix_seconds(certificate->pCertInfo->NotAfter);
        (void)self->api.free_certificate(certificate);
    }
}

// The status stands even if the body breaks off.
static void read_body(const call *self) {
    wv_buffer *const body = &self->reply->body;
    const uint64_t end_ms = GetTickCount64() + self->request->timeout_ms;
    for (DWORD count = 1;
         count > 0 && body->size < WV_MAX_HTTP_REPLY && GetTickCount64() < end_ms;) {
        const DWORD wanted = (DWORD)wv_earlier(CHUNK_BYTES, WV_MAX_HTTP_REPLY - body->size);
        uint8_t *const room = wv_buffer_reserve(body, wanted);
        if (!room || !self->api.read(self->handle, room, wanted, &count)) {
            return;
        }
        body->size += count;
    }
}

static wv_http_failure classify_certificate(DWORD flags) {
    return flags & WINHTTP_CALLBACK_STATUS_FLAG_INVALID_CA          ? WV_HTTP_UNKNOWN_ISSUER
           : flags & WINHTTP_CALLBACK_STATUS_FLAG_CERT_CN_INVALID   ? WV_HTTP_WRONG_NAME
           : flags & WINHTTP_CALLBACK_STATUS_FLAG_CERT_DATE_INVALID ? WV_HTTP_WRONG_DATE
           : flags & ~(DWORD)WINHTTP_CALLBACK_STATUS_FLAG_SECURITY_CHANNEL_ERROR
               ? WV_HTTP_BAD_CERTIFICATE
               : WV_HTTP_NO_TLS;
}

static wv_http_failure classify(const call *self, uint32_t error) {
    static const struct {
        uint32_t error;
        wv_http_failure failure;
    } known[] = {
        {ERROR_SUCCESS, WV_HTTP_ANSWERED},
        {ERROR_WINHTTP_NAME_NOT_RESOLVED, WV_HTTP_UNRESOLVED},
        {ERROR_WINHTTP_CANNOT_CONNECT, WV_HTTP_UNREACHABLE},
        {ERROR_WINHTTP_TIMEOUT, WV_HTTP_TIMED_OUT},
        {WSAETIMEDOUT, WV_HTTP_TIMED_OUT},
        {ERROR_WINHTTP_CONNECTION_ERROR, WV_HTTP_BROKEN},
        {ERROR_WINHTTP_INVALID_SERVER_RESPONSE, WV_HTTP_BROKEN},
        {WSAECONNRESET, WV_HTTP_BROKEN},
        {ERROR_WINHTTP_SECURE_INVALID_CA, WV_HTTP_UNKNOWN_ISSUER},
        {ERROR_WINHTTP_SECURE_CERT_CN_INVALID, WV_HTTP_WRONG_NAME},
        {ERROR_WINHTTP_SECURE_CERT_DATE_INVALID, WV_HTTP_WRONG_DATE},
        {ERROR_WINHTTP_SECURE_INVALID_CERT, WV_HTTP_BAD_CERTIFICATE},
        {ERROR_WINHTTP_SECURE_CERT_REVOKED, WV_HTTP_BAD_CERTIFICATE},
        {ERROR_WINHTTP_SECURE_CERT_WRONG_USAGE, WV_HTTP_BAD_CERTIFICATE},
        {(uint32_t)CRYPT_E_NOT_FOUND, WV_HTTP_CLIENT_CERTIFICATE_MISSING},
        {NO_PRIVATE_KEY, WV_HTTP_CLIENT_CERTIFICATE_MISSING},
        {NO_ACCESS_TO_PRIVATE_KEY, WV_HTTP_CLIENT_CERTIFICATE_MISSING},
    };
    if (error == ERROR_WINHTTP_SECURE_FAILURE || error == ERROR_WINHTTP_SECURE_CHANNEL_ERROR) {
        const wv_http_failure failure = classify_certificate(self->certificate_flags);
        return failure == WV_HTTP_NO_TLS && self->was_asked_for_certificate
                   ? WV_HTTP_CLIENT_CERTIFICATE_WANTED
                   : failure;
    }
    if (error != ERROR_SUCCESS && self->was_asked_for_certificate) {
        return WV_HTTP_CLIENT_CERTIFICATE_WANTED;
    }
    for (size_t i = 0; i < ARRAYSIZE(known); i++) {
        if (known[i].error == error) {
            return known[i].failure;
        }
    }
    return WV_HTTP_FAILED;
}

static uint32_t exchange(call *self, const wv_http_session *session) {
    const wv_url *const url = self->request->url;
    char bracketed[sizeof url->host + 2];
    (void)snprintf(bracketed, sizeof bracketed, strchr(url->host, ':') ? "[%s]" : "%s", url->host);
    wchar_t *const host = wv_widen(bracketed);
    wchar_t *const method = wv_widen(self->request->method);
    wchar_t *const target = wv_widen(url->target);
    wchar_t *const headers = wv_widen(self->request->headers);
    HINTERNET connection = NULL;
    uint32_t error = ERROR_NOT_ENOUGH_MEMORY;
    if (host && method && target && headers) {
        const DWORD flags = WINHTTP_FLAG_ESCAPE_DISABLE | WINHTTP_FLAG_ESCAPE_DISABLE_QUERY |
                            (url->is_https ? WINHTTP_FLAG_SECURE : 0);
        connection = self->api.connect(session->handle, host, url->port, 0);
        self->handle =
            connection ? self->api.open_request(connection, method, target, NULL, NULL, NULL, flags)
                       : NULL;
        error = self->handle ? set_options(self, headers) : wv_last_error();
    }
    error = error == ERROR_SUCCESS ? send_request(self) : error;
    if (error == ERROR_SUCCESS) {
        read_headers(self);
        // A status of 0 would pass for a success, being below 400.
        error = self->reply->status > 0 ? ERROR_SUCCESS : ERROR_WINHTTP_HEADER_NOT_FOUND;
    }
    if (error == ERROR_SUCCESS && !self->request->skips_body) {
        read_body(self);
    }
    if (self->handle) {
        // Even one that was refused has a date.
        read_certificate(self);
        (void)self->api.close(self->handle);
    }
    if (connection) {
        (void)self->api.close(connection);
    }
    free(headers);
    free(target);
    free(method);
    free(host);
    return error;
}

void wv_http_send(wv_http_session *session, const wv_http_request *request, wv_http_reply *reply) {
    *reply = (wv_http_reply){.body = reply->body};
    wv_buffer_clear(&reply->body);
    call self = {.request = request, .reply = reply};
    reply->error = load(&self.api, request->url->is_https) ? open_session(&self, session)
                                                           : ERROR_PROC_NOT_FOUND;
    reply->error = reply->error == ERROR_SUCCESS ? exchange(&self, session) : reply->error;
    reply->failure = classify(&self, reply->error);
    if (reply->failure != WV_HTTP_ANSWERED) {
        // A session reads the machine's proxy only once, and that may be what was wrong.
        wv_http_session_close(session);
    }
}

void wv_http_load(bool with_tls) {
    library api;
    (void)load(&api, with_tls);
}

void wv_http_session_close(wv_http_session *session) {
    if (session->handle) {
        (void)((BOOL(WINAPI *)(HINTERNET))session->close)(session->handle);
    }
    *session = (wv_http_session){0};
}

void wv_http_add_system_proxy(wv_buffer *text) {
    library api;
    WINHTTP_PROXY_INFO found = {0};
    if (load(&api, false) && api.system_proxy(&found)) {
        if (found.dwAccessType == WINHTTP_ACCESS_TYPE_NAMED_PROXY && found.lpszProxy) {
            wv_buffer_add_wide(text, found.lpszProxy);
        }
        (void)GlobalFree(found.lpszProxy);
        (void)GlobalFree(found.lpszProxyBypass);
    }
}
