// SPDX-License-Identifier: GPL-2.0
/* A reader for as much of BTF as it takes to find a member. It trusts no byte of it. */
#include <linux/errno.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <uapi/linux/btf.h>

#include "wrapper/btf.h"

/* Types can refer to one another in circles, so a search has this many steps in all. */
#define MAX_STEPS	4096
#define MAX_DEPTH	8

/* Newer kernels declare a longer header than their own BTF may have. */
#define MIN_HEADER	(offsetof(struct btf_header, str_len) + sizeof(u32))

/* The bytes that follow a type, or -1 for a kind that is not known. */
static long trailer_size(const struct btf_type *type)
{
	long vlen = BTF_INFO_VLEN(type->info);

	switch (BTF_INFO_KIND(type->info)) {
	case BTF_KIND_PTR:
	case BTF_KIND_FWD:
	case BTF_KIND_TYPEDEF:
	case BTF_KIND_VOLATILE:
	case BTF_KIND_CONST:
	case BTF_KIND_RESTRICT:
	case BTF_KIND_FUNC:
	case BTF_KIND_FLOAT:
	case BTF_KIND_TYPE_TAG:
		return 0;
	case BTF_KIND_INT:
	case BTF_KIND_VAR:
	case BTF_KIND_DECL_TAG:
		return sizeof(u32);
	case BTF_KIND_ARRAY:
		return sizeof(struct btf_array);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		return vlen * sizeof(struct btf_member);
	case BTF_KIND_ENUM:
		return vlen * sizeof(struct btf_enum);
	case BTF_KIND_ENUM64:
		return vlen * sizeof(struct btf_enum64);
	case BTF_KIND_FUNC_PROTO:
		return vlen * sizeof(struct btf_param);
	case BTF_KIND_DATASEC:
		return vlen * sizeof(struct btf_var_secinfo);
	default:
		return -1;
	}
}

/* @data is aligned to four bytes, and must stay until lt_btf_close(). */
int lt_btf_open(struct lt_btf *btf, const void *data, size_t size)
{
	const struct btf_header *header = data;
	const void *next, *end;

	if (size < MIN_HEADER || header->magic != BTF_MAGIC ||
	    header->version != BTF_VERSION || header->hdr_len < MIN_HEADER ||
	    (header->hdr_len | header->type_off) % sizeof(u32) ||
	    (u64)header->hdr_len + header->type_off + header->type_len > size ||
	    (u64)header->hdr_len + header->str_off + header->str_len > size)
		return -EINVAL;
	btf->strings = data + header->hdr_len + header->str_off;
	btf->strings_len = header->str_len;
	if (!btf->strings_len || btf->strings[btf->strings_len - 1])
		return -EINVAL;

	btf->types = kvcalloc(header->type_len / sizeof(struct btf_type) + 1, sizeof(*btf->types),
			      GFP_KERNEL);
	if (!btf->types)
		return -ENOMEM;
	btf->nr_types = 1;
	next = data + header->hdr_len + header->type_off;
	for (end = next + header->type_len; next < end;) {
		long room = end - next - (long)sizeof(struct btf_type);
		long trailer = room < 0 ? -1 : trailer_size(next);

		if (trailer < 0 || trailer > room) {
			lt_btf_close(btf);
			return -EINVAL;
		}
		btf->types[btf->nr_types++] = next;
		next += sizeof(struct btf_type) + trailer;
	}
	return 0;
}

void lt_btf_close(struct lt_btf *btf)
{
	kvfree(btf->types);
}

static bool is_named(const struct lt_btf *btf, u32 offset, const char *name, size_t len)
{
	return offset < btf->strings_len && !strncmp(btf->strings + offset, name, len) &&
	       !btf->strings[offset + len];
}

/* The type behind any typedefs and qualifiers, or NULL. */
static const struct btf_type *resolve(const struct lt_btf *btf, u32 id)
{
	for (int depth = 0; depth < 2 * MAX_DEPTH && id && id < btf->nr_types; depth++) {
		switch (BTF_INFO_KIND(btf->types[id]->info)) {
		case BTF_KIND_TYPEDEF:
		case BTF_KIND_VOLATILE:
		case BTF_KIND_CONST:
		case BTF_KIND_RESTRICT:
		case BTF_KIND_TYPE_TAG:
			id = btf->types[id]->type;
			break;
		default:
			return btf->types[id];
		}
	}
	return NULL;
}

static u32 size_of(const struct lt_btf *btf, const struct btf_type *type, int depth)
{
	const struct btf_array *array;
	u64 size;

	switch (type && depth < MAX_DEPTH ? BTF_INFO_KIND(type->info) : BTF_KIND_UNKN) {
	case BTF_KIND_PTR:
		return sizeof(void *);
	case BTF_KIND_ARRAY:
		array = (const void *)(type + 1);
		size = (u64)array->nelems * size_of(btf, resolve(btf, array->type), depth + 1);
		return size >> 32 ? 0 : size;
	case BTF_KIND_INT:
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		return type->size;
	default:
		return 0;
	}
}

static struct lt_member find(const struct lt_btf *btf, const struct btf_type *type,
			     const char *path, int depth, int *steps)
{
	u32 kind = type ? BTF_INFO_KIND(type->info) : BTF_KIND_UNKN;
	size_t len = strcspn(path, ".");
	const struct btf_member *member;

	if ((kind != BTF_KIND_STRUCT && kind != BTF_KIND_UNION) || depth == MAX_DEPTH)
		return (struct lt_member){};
	member = (const void *)(type + 1);
	for (u32 n = BTF_INFO_VLEN(type->info); n && (*steps)++ < MAX_STEPS; n--, member++) {
		const struct btf_type *inner = resolve(btf, member->type);
		struct lt_member found = {};

		/* A bitfield has no address. */
		if (member->offset % 8 ||
		    (BTF_INFO_KFLAG(type->info) && BTF_MEMBER_BITFIELD_SIZE(member->offset)))
			continue;
		if (!member->name_off)
			found = find(btf, inner, path, depth + 1, steps);
		else if (!is_named(btf, member->name_off, path, len))
			continue;
		else if (path[len])
			found = find(btf, inner, path + len + 1, depth + 1, steps);
		else
			found.size = size_of(btf, inner, 0);

		if (found.size &&
		    (u64)member->offset / 8 + found.offset + found.size <= type->size) {
			found.offset += member->offset / 8;
			return found;
		}
	}
	return (struct lt_member){};
}

/* Find a member such as "avg.util_est" in the structure named @type. */
struct lt_member lt_btf_member(const struct lt_btf *btf, const char *type, const char *path)
{
	size_t len = strlen(type);
	int steps = 0;

	for (u32 id = 1; id < btf->nr_types; id++) {
		if (BTF_INFO_KIND(btf->types[id]->info) == BTF_KIND_STRUCT &&
		    is_named(btf, btf->types[id]->name_off, type, len))
			return find(btf, btf->types[id], path, 0, &steps);
	}
	return (struct lt_member){};
}
