// SPDX-License-Identifier: GPL-2.0
/* The "devices" knob: names of whole disks, as globs. */
#include <linux/glob.h>
#include <linux/namei.h>
#include <linux/string_helpers.h>

#include "parts.h"

static bool is_partition(const char *name)
{
	char file[sizeof("/sys/class/block//partition") + DISK_NAME_LEN];
	struct path path;

	snprintf(file, sizeof(file), "/sys/class/block/%.*s/partition", DISK_NAME_LEN, name);
	if (kern_path(file, LOOKUP_FOLLOW, &path))
		return false;
	path_put(&path);
	return true;
}

/* A disk need not exist yet. */
static const char *parse_device(const struct latency_tracker_knob *knob,
				struct latency_tracker_item *item)
{
	char *name = item->text;

	string_lower(name, name);
	name += str_has_prefix(name, "/dev/");
	if (!*name || strpbrk(name, "/:") || strlen(name) >= 2 * DISK_NAME_LEN)
		return "names of disks as in /sys/block, or globs, such as sda,nvme*";
	if (is_partition(name))
		return "whole disks, to which the requests for their partitions go";
	memmove(item->text, name, strlen(name) + 1);
	return NULL;
}

const struct latency_tracker_knob_type latency_tracker_type_devices = {
	.parse_item = parse_device,
};

bool devices_admit(const struct latency_tracker_list *list, const char *name)
{
	for (unsigned int i = 0; list && i < list->count; i++) {
		if (glob_match(list->item[i].text, name))
			return true;
	}
	return !list;
}
