/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sharing the machine's trackers among commands.
 *
 * Each command has a claim: a file, locked while it lives, that lists the modules it uses
 * and its wishes for their knobs. One ledger says which modules commands have loaded and
 * what each changed knob was before. Whoever comes or goes works out from these what
 * everything should be, and makes it so. A command that was killed has simply gone.
 */
#ifndef CLI_CLAIMS_H
#define CLI_CLAIMS_H

#include "util.h"

#define STATE_FOLDER	"/run/latency-tracker"
#define INSTANCE_PREFIX "latency-tracker-"

/* What becomes of a wish on a tracker that the command does not have to itself. */
enum rule {
	RULE_LEAST,  /* the least of all wishes and the original holds */
	RULE_MOST,   /* the greatest */
	RULE_FILTER, /* the original holds, and the command filters for itself */
	RULE_FIXED,  /* it holds; such a wish is made only while alone */
};

void claims_tidy(void);
void claims_begin(void);
int claims_use(const char *module);
bool claims_alone(const char *module);
char *claims_original(const char *module, const char *knob);
void claims_wish(const char *module, const char *knob, const char *value, enum rule rule);
void claims_commit(void);
const char *claims_scratch(void);

#endif
