#include "lib/wire/http.h"

#include <curl/curl.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/address.h"
#include "lib/util/alloc.h"
#include "lib/util/gzip.h"
#include "lib/util/json.h"
#include "lib/util/secret.h"
#include "lib/wire/credential.h"

enum {
    DEFAULT_CONNECT_TIMEOUT_S = 5,
};

struct http_client {
    struct http_options options;
    char *url; /* without a final slash */
    CURL *curl;
};

struct http_transfer {
    struct http_client *client;
    const struct http_request *request;
    struct http_response *response;
    bool ended_by_caller;
};

static bool is_loopback(const char *host)
{
    char address[INET6_ADDRSTRLEN];

    return strcmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
           (address_normalise(host, address) && address_is_loopback(address));
}

static int check_url(const char *url, struct error *error)
{
    CURLU *parts = allocated(curl_url());
    char *scheme = NULL, *host = NULL;
    int status = 0;

    if (curl_url_set(parts, CURLUPART_URL, url, 0) != CURLUE_OK ||
        curl_url_get(parts, CURLUPART_SCHEME, &scheme, 0) != CURLUE_OK ||
        curl_url_get(parts, CURLUPART_HOST, &host, 0) != CURLUE_OK)
        status = error_set(error, "'%s' is not a URL such as https://HOST:PORT", url);
    else if (strcmp(scheme, "https") != 0 && !is_loopback(host))
        status = error_set(error, "'%s' must use https, unless it is on loopback", url);
    curl_free(scheme);
    curl_free(host);
    curl_url_cleanup(parts);
    return status;
}

struct http_client *http_client_create(const struct http_options *options, struct error *error)
{
    const char *url = options->url ? options->url : options->site->url;
    size_t length = strlen(url);

    if (length == 0) {
        error_set(error, "no server is configured: set url in the [site] section of dcprof.conf");
        return NULL;
    }
    if (check_url(url, error) < 0)
        return NULL;

    struct http_client *client = xcalloc(1, sizeof *client);
    client->options = *options;
    client->url = xstrndup(url, length - (url[length - 1] == '/'));
    client->curl = allocated(curl_easy_init());
    return client;
}

void http_client_destroy(struct http_client *client)
{
    if (!client)
        return;
    curl_easy_cleanup(client->curl);
    free(client->url);
    free(client);
}

static char *bearer_header(const char *token_file, struct error *error)
{
    char *token = secret_read_line(token_file, error);
    char *header = token ? xasprintf("Authorization: Bearer %s", token) : NULL;

    free(token);
    return header;
}

static char *authorization_header(const struct http_options *options,
                                  const struct credential_subject *subject, struct error *error)
{
    if (options->token_file && options->token_file[0])
        return bearer_header(options->token_file, error);

    char *credential = credential_create(options->site, options->site->server_user, subject, error);
    char *header = credential ? xasprintf("Authorization: MUNGE %s", credential) : NULL;
    free(credential);
    return header;
}

static struct curl_slist *list_headers(const struct http_request *request,
                                       const char *authorization)
{
    const char *lines[] = {
        authorization,
        "Expect:",
        request->header,
        request->body ? "Content-Type: application/json" : NULL,
        gzip_detect(request->body, request->body_length) ? "Content-Encoding: gzip" : NULL,
    };
    struct curl_slist *headers = NULL;

    for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
        if (lines[i])
            headers = allocated(curl_slist_append(headers, lines[i]));
    return headers;
}

static size_t receive(char *data, size_t size, size_t count, void *context)
{
    struct http_transfer *transfer = context;
    const struct http_request *request = transfer->request;
    struct http_response *response = transfer->response;
    size_t length = size * count;

    curl_easy_getinfo(transfer->client->curl, CURLINFO_RESPONSE_CODE, &response->status);
    if (request->on_data && response->status == 200) {
        transfer->ended_by_caller = !request->on_data(data, length, request->context);
        return transfer->ended_by_caller ? 0 : length;
    }
    if (response->body.length + length > HTTP_MAX_RESPONSE_BYTES)
        return 0;
    buffer_append(&response->body, data, length);
    return length;
}

static int check_cancelled(void *context, curl_off_t to_receive, curl_off_t received,
                           curl_off_t to_send, curl_off_t sent)
{
    const struct http_client *client = context;

    (void)to_receive, (void)received, (void)to_send, (void)sent;
    return client->options.cancel && *client->options.cancel;
}

static void set_connection_options(struct http_client *client)
{
    const struct http_options *options = &client->options;
    const char *ca_file = options->ca_file ? options->ca_file : options->site->ca_file;
    CURL *curl = client->curl;

    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "dcprof/" DCPROF_VERSION);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_cancelled);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, client);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    if (ca_file[0]) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

static void set_request_options(CURL *curl, const struct http_request *request)
{
    double connect_s =
        request->connect_timeout_s > 0 ? request->connect_timeout_s : DEFAULT_CONNECT_TIMEOUT_S;

    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)ceil(connect_s * 1000));
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)ceil(request->timeout_s * 1000));
    if (request->silence_timeout_s > 0) {
        curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
        curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)ceil(request->silence_timeout_s));
    }
    if (request->body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_length);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
    }
}

static int errno_for(CURLcode code)
{
    switch (code) {
    case CURLE_COULDNT_CONNECT:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
        return ECONNREFUSED;
    case CURLE_OPERATION_TIMEDOUT:
        return ETIMEDOUT;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return EACCES;
    default:
        return ECONNRESET;
    }
}

static CURLcode perform(struct http_transfer *transfer, const char *authorization, char *detail)
{
    struct http_client *client = transfer->client;
    struct curl_slist *headers = list_headers(transfer->request, authorization);
    char *url = xasprintf("%s%s", client->url, transfer->request->path);
    curl_off_t retry_after = 0;
    CURL *curl = client->curl;

    set_connection_options(client);
    set_request_options(curl, transfer->request);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);

    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &transfer->response->status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
    transfer->response->retry_after_s = retry_after;
    curl_easy_reset(curl);
    curl_slist_free_all(headers);
    free(url);
    return transfer->ended_by_caller ? CURLE_OK : code;
}

int http_send(struct http_client *client, const struct http_request *request,
              struct http_response *response, struct error *error)
{
    struct credential_subject subject = {request->method ? request->method : "GET", request->path,
                                         request->body, request->body_length};
    struct http_transfer transfer = {client, request, response, false};
    char detail[CURL_ERROR_SIZE] = "";

    *response = (struct http_response){0};
    buffer_set_length(&response->body, 0);
    char *authorization = authorization_header(&client->options, &subject, error);
    if (!authorization) {
        errno = EACCES;
        return error_prefix(error, "cannot authenticate");
    }
    CURLcode code = perform(&transfer, authorization, detail);
    free(authorization);
    if (code == CURLE_OK)
        return 0;
    errno = errno_for(code);
    return error_set(error, "%s: %s", client->url,
                     detail[0] && errno == EACCES ? detail : curl_easy_strerror(code));
}

int http_response_error(const struct http_response *response, struct error *error)
{
    struct json_slice text = {response->body.data, response->body.length};
    struct json_object *answer = NULL, *message;

    if (json_parse(text, &answer, error) == 0 &&
        json_object_object_get_ex(answer, "error", &message) &&
        json_object_is_type(message, json_type_string))
        error_set(error, "%s", json_object_get_string(message));
    else
        error_set(error, "the server answered with status %ld", response->status);
    json_object_put(answer);
    return -1;
}
