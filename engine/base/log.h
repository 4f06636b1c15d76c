/* One logfmt line on standard error for each event. Controls are escaped; secrets stay out. */
#pragma once

#include "base/trace.h"

/* Whom a line is about. What is nil or absent is left out. */
struct log_subject {
    struct uuid user;
    struct uuid grant;
    struct str client;
};

void log_line(const char *level, struct log_subject subject, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define log_info(...) log_line("info", (struct log_subject){0}, __VA_ARGS__)
#define log_warn(...) log_line("warn", (struct log_subject){0}, __VA_ARGS__)
#define log_error(...) log_line("error", (struct log_subject){0}, __VA_ARGS__)

/* This thread's lines are about that request, until it is given NULL. */
void log_set_trace(const struct trace *trace);
