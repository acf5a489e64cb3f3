/* The routes and their handlers. A handler's reply begins as 200 with the row's content type. */
#pragma once

#include "server/http/route.h"

/* Ends with a NULL method. */
extern const struct route route_table[];

void handle_upload(struct request *request);
void handle_profile(struct request *request);
void handle_live(struct request *request);
void handle_list(struct request *request);
void handle_me(struct request *request);

void handle_create_link(struct request *request);
void handle_list_links(struct request *request);
void handle_revoke_links(struct request *request);

void handle_site_load(struct request *request);
void handle_site_mounts(struct request *request);
void handle_site_nodes(struct request *request);

void handle_legacy(struct request *request);
void handle_legacy_root(struct request *request);

void handle_page(struct request *request);
void handle_asset(struct request *request);

void handle_health(struct request *request);
void handle_metrics(struct request *request);
void handle_openapi(struct request *request);
void handle_schema(struct request *request);
