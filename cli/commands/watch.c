// SPDX-License-Identifier: GPL-2.0
/* watch: each stall as it happens. */
#include "events/explain.h"
#include "live/claims.h"
#include "live/modules.h"
#include "live/session.h"
#include "options.h"
#include "output.h"

#define BUFFER_KB 1024

static void show(const struct event *event)
{
	if (event->schema->role == ROLE_KERNEL)
		return;
	if (options.json)
		json_line(&out, event);
	else
		explain(&out, event);
	output_pace();
}

/* Unlike --set, this yields to whoever else has the tracker, so a service can always start. */
static void group(const char *name)
{
	if (options.by && claims_alone(name) && knob_exists(name, "group_by"))
		claims_wish(name, "group_by", options.by, RULE_FIXED);
}

int watch_main(void)
{
	static const struct listener listener = { .event = show, .tick = output_flush };
	struct ring *ring;

	session_begin();
	session_choose();
	for (size_t i = 0; i < session.nr_trackers; i++)
		group(session.tracker[i].name);
	session_commit();
	ring = session_ring(BUFFER_KB, 0);
	session_start(ring);
	session_announce("watching");
	return session_run(ring, &listener);
}
