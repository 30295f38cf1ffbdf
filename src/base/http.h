// One HTTP request and its reply. On Windows this is WinHTTP, which is loaded by the first request.
// TLS is 1.2 or later, the server's certificate is always checked, a redirect is not followed, and
// no Windows account is offered. The Linux build sends nothing.
#ifndef WV_BASE_HTTP_H
#define WV_BASE_HTTP_H

#include "base/buffer.h"

enum { WV_MAX_URL = 2000, WV_MAX_HTTP_REPLY = 4 * 1024 * 1024 };

typedef struct wv_url {
    bool is_https;
    bool is_loopback;
    char host[256]; // Without brackets.
    uint16_t port;
    char target[WV_MAX_URL + 1]; // The path and the query, in printable ASCII.
} wv_url;

typedef struct wv_http_request {
    const wv_url *url;
    const char *method;
    const char *headers;            // Each line ends in CR LF. User-Agent is added.
    const wv_buffer *body;          // Or NULL.
    const char *proxy;              // "system", "none" or "host:port". Loopback never uses one.
    const char *client_certificate; // Its thumbprint or subject in the machine's store; or NULL.
    uint32_t timeout_ms;            // For each step, and for reading the reply as a whole.
    bool skips_body;                // The reply is not read past its headers.
} wv_http_request;

typedef enum wv_http_failure {
    WV_HTTP_ANSWERED,
    WV_HTTP_UNRESOLVED,
    WV_HTTP_UNREACHABLE,
    WV_HTTP_TIMED_OUT,
    WV_HTTP_BROKEN, // The connection ended early, or the reply is not HTTP.
    WV_HTTP_UNKNOWN_ISSUER,
    WV_HTTP_WRONG_NAME,
    WV_HTTP_WRONG_DATE, // By this host's clock, the certificate has expired or is not yet valid.
    WV_HTTP_BAD_CERTIFICATE,
    WV_HTTP_NO_TLS, // No secure channel came about.
    WV_HTTP_CLIENT_CERTIFICATE_WANTED,
    WV_HTTP_CLIENT_CERTIFICATE_MISSING, // It is not in the store, or its key cannot be used.
    WV_HTTP_FAILED,                     // Only `error` says why.
} wv_http_failure;

// Start it zeroed, and free `body`. Times are seconds since 1970, and 0 if unknown.
typedef struct wv_http_reply {
    wv_http_failure failure;
    uint32_t error; // Windows' code for the failure.
    uint32_t status;
    wv_buffer body; // Its first WV_MAX_HTTP_REPLY bytes.
    char location[256];
    uint64_t retry_after_s; // A wait, whether the header held one or a date.
    uint64_t server_time_s;
    uint64_t certificate_expiry_s;
} wv_http_reply;

// Keeps connections open between requests. Start it zeroed, and use it on one thread at a time.
typedef struct wv_http_session {
    void *handle;
    uint64_t settings;   // A hash of what it was opened for.
    void (*close)(void); // Kept, since looking it up again could fail.
} wv_http_session;

// It blocks, and a server that drips its headers can prolong that, so call it from a task.
typedef void wv_http_function(wv_http_session *session, const wv_http_request *request,
                              wv_http_reply *reply);
wv_http_function wv_http_send;

// Loads the DLLs now, for a caller that times its requests.
void wv_http_load(bool with_tls);

void wv_http_session_close(wv_http_session *session);

// Adds the machine's proxy, as `netsh winhttp` shows it. Adds nothing if there is none.
void wv_http_add_system_proxy(wv_buffer *text);

#endif
