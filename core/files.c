// SPDX-License-Identifier: GPL-2.0
/* The folders in debugfs. They are how a tracker is read, so none is left half made. */
#include <linux/debugfs.h>

#include "core/core.h"

static struct dentry *root;

/* Where debugfs is off, the events and the module parameters are still of use. */
static int error_of(struct dentry *dentry)
{
	int err = PTR_ERR_OR_ZERO(dentry);

	return err == -ENOMEM || err == -EEXIST ? err : 0;
}

void lt_publish(struct latency_tracker *t, const char *name, umode_t mode, void *data,
		const struct file_operations *fops)
{
	struct lt_core *core = t->core;

	if (!core->file_error)
		core->file_error = error_of(debugfs_create_file(name, mode, core->dir, data, fops));
}

int lt_files_create(struct latency_tracker *t)
{
	t->core->dir = debugfs_create_dir(t->name, root);
	t->core->file_error = error_of(t->core->dir);
	lt_books_publish(t);
	lt_summary_publish(t);
	lt_worst_publish(t);
	lt_pending_publish(t);
	lt_knobs_publish(t);
	return t->core->file_error;
}

void lt_files_remove(struct latency_tracker *t)
{
	debugfs_remove(t->core->dir);
}

int lt_files_init(void)
{
	root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	return error_of(root);
}

void lt_files_exit(void)
{
	debugfs_remove(root);
}
