// SPDX-License-Identifier: GPL-2.0
/* Writing and reading a knob, as a module parameter or through debugfs. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ctype.h>
#include <linux/fs.h>
#include <linux/seq_buf.h>
#include <linux/uaccess.h>

#include "core/core.h"

#define MAX_TEXT (SZ_4K - 1)

/**
 * latency_tracker_refuse() - log the one line that says why a value is refused
 * @knob: the knob that was written
 * @fmt: what it accepts, as for printk()
 * @...: the arguments
 * Return: -EINVAL.
 */
int latency_tracker_refuse(const struct latency_tracker_knob *knob, const char *fmt, ...)
{
	va_list args;
	struct va_format why = { .fmt = fmt, .va = &args };

	va_start(args, fmt);
	pr_err("%s: %s %pV\n", knob->tracker->name, knob->name, &why);
	va_end(args);
	return -EINVAL;
}
EXPORT_SYMBOL_GPL(latency_tracker_refuse);

/* A parameter can be set before its tracker is created, and after it is destroyed. */
static int apply(const struct latency_tracker_knob *knob)
{
	if (!knob->tracker->core)
		return 0;
	return (knob->apply ? knob->apply(knob) : 0) ?: lt_reconfigure(knob->tracker);
}

static int set_number(const struct latency_tracker_knob *knob, char *text)
{
	u64 old, new;
	int err;

	err = knob->type->parse(knob, text, &new);
	if (err || !knob->value)
		return err;
	old = *knob->value;
	WRITE_ONCE(*knob->value, new);
	err = apply(knob);
	if (err)
		WRITE_ONCE(*knob->value, old);
	return err;
}

static int parse_list(const struct latency_tracker_knob *knob, char *text,
		      struct latency_tracker_list *list)
{
	struct latency_tracker_item *item;
	const char *word, *accepts;

	while ((word = lt_next_item(&text))) {
		if (list->count == LT_MAX_ITEMS)
			return latency_tracker_refuse(knob, "accepts at most %d items",
						      LT_MAX_ITEMS);
		item = &list->item[list->count++];
		if (strscpy(item->text, word, sizeof(item->text)) < 0)
			return latency_tracker_refuse(knob, "accepts items of at most %zu bytes",
						      sizeof(item->text) - 1);
		accepts = knob->type->parse_item(knob, item);
		if (accepts)
			return lt_knob_accepts(knob, word, accepts);
		if (item->hash == LT_ANY_HASH)
			bitmap_fill(list->hashes, LT_LIST_HASHES);
		else
			__set_bit(item->hash % LT_LIST_HASHES, list->hashes);
	}
	return 0;
}

static int set_list(const struct latency_tracker_knob *knob, char *text)
{
	struct latency_tracker_list *new, *unused;
	int err;

	/* Each item but the last takes at least two bytes. */
	new = kvzalloc(struct_size(new, item, min_t(size_t, strlen(text) / 2 + 1, LT_MAX_ITEMS)),
		       GFP_KERNEL);
	if (!new)
		return -ENOMEM;
	err = parse_list(knob, text, new);
	if (err || !new->count) {
		kvfree(new);
		new = NULL;
	}
	if (err)
		return err;

	unused = lt_configured(*knob->list);
	rcu_assign_pointer(*knob->list, new);
	err = apply(knob);
	if (err) {
		rcu_assign_pointer(*knob->list, unused);
		unused = new;
	}
	if (unused)
		synchronize_rcu();
	kvfree(unused);
	return err;
}

static int refuse_length(const struct latency_tracker_knob *knob)
{
	return latency_tracker_refuse(knob, "accepts at most %d bytes of text", MAX_TEXT);
}

/**
 * latency_tracker_knob_set() - write a knob as a user would; may sleep
 * @knob: the variable NAME_knob that LATENCY_TRACKER_KNOB() has defined
 * @text: the value, which is scribbled on
 * Return: 0, or an error after which the old value stands.
 */
int latency_tracker_knob_set(const struct latency_tracker_knob *knob, char *text)
{
	size_t len = strlen(text);

	if (len > MAX_TEXT)
		return refuse_length(knob);
	while (len && (isspace(text[len - 1]) || text[len - 1] == ','))
		text[--len] = '\0';
	text = skip_spaces(text);

	guard(mutex)(&lt_config_lock);
	return knob->list ? set_list(knob, text) : set_number(knob, text);
}
EXPORT_SYMBOL_GPL(latency_tracker_knob_set);

/* @buf is a page. */
static int knob_get(const struct latency_tracker_knob *knob, char *buf)
{
	const struct latency_tracker_list *list;
	struct seq_buf out;

	guard(mutex)(&lt_config_lock);
	seq_buf_init(&out, buf, PAGE_SIZE - 1);
	if (knob->list) {
		list = lt_configured(*knob->list);
		for (unsigned int i = 0; list && i < list->count; i++)
			seq_buf_printf(&out, "%s%s", i ? "," : "", list->item[i].text);
	} else if (knob->type->show) {
		knob->type->show(knob, &out);
	} else {
		seq_buf_printf(&out, "%llu", knob->value ? *knob->value : 0);
	}
	buf[seq_buf_used(&out)] = '\n';
	return seq_buf_used(&out) + 1;
}

int latency_tracker_param_set(const char *text, const struct kernel_param *kp)
{
	char *copy __free(kfree) = kstrdup(text, GFP_KERNEL);

	return copy ? latency_tracker_knob_set(kp->arg, copy) : -ENOMEM;
}
EXPORT_SYMBOL_GPL(latency_tracker_param_set);

int latency_tracker_param_get(char *buf, const struct kernel_param *kp)
{
	return knob_get(kp->arg, buf);
}
EXPORT_SYMBOL_GPL(latency_tracker_param_get);

static ssize_t knob_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	const struct latency_tracker_knob *knob = file->private_data;
	char *text;
	int err;

	if (len > MAX_TEXT)
		return refuse_length(knob);
	text = memdup_user_nul(from, len);
	if (IS_ERR(text))
		return PTR_ERR(text);
	if (strlen(text) < len && memchr_inv(text + strlen(text), 0, len - strlen(text)))
		err = latency_tracker_refuse(knob, "accepts text without NUL bytes, not UTF-16");
	else
		err = latency_tracker_knob_set(knob, text);
	kfree(text);
	return err ?: len;
}

static ssize_t knob_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	char *buf __free(kfree) = kmalloc(PAGE_SIZE, GFP_KERNEL);

	if (!buf)
		return -ENOMEM;
	return simple_read_from_buffer(to, len, pos, buf, knob_get(file->private_data, buf));
}

static const struct file_operations knob_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.read = knob_read,
	.write = knob_write,
	.llseek = default_llseek,
};

/* A tracker's knobs are those parameters of its module that name it. */
static struct latency_tracker_knob *next_knob(struct latency_tracker *t, unsigned int *n)
{
	while (t->owner && *n < t->owner->num_kp) {
		const struct kernel_param *kp = &t->owner->kp[(*n)++];
		struct latency_tracker_knob *knob = kp->arg;

		if (kp->ops->set == latency_tracker_param_set && knob->tracker == t)
			return knob;
	}
	return NULL;
}

void lt_knobs_publish(struct latency_tracker *t)
{
	struct latency_tracker_knob *knob;
	unsigned int n = 0;

	while ((knob = next_knob(t, &n)))
		lt_publish(t, knob->name, 0600, knob, &knob_fops);
}

/* Whether any of the tracker's own filters is set. */
bool lt_knobs_filter(struct latency_tracker *t)
{
	struct latency_tracker_knob *knob;
	unsigned int n = 0;

	while ((knob = next_knob(t, &n))) {
		if (knob->filter && (knob->list ? !!lt_configured(*knob->list) : *knob->value))
			return true;
	}
	return false;
}

int lt_knob_accepts(const struct latency_tracker_knob *knob, const char *text, const char *what)
{
	return latency_tracker_refuse(knob, "accepts %s, not \"%*pE\"", what,
				      (int)strnlen(text, 64), text);
}
