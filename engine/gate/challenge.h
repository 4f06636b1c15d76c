/* The gate as an HTTP request meets it: who is asking, and the challenges of RFC 6750. */
#pragma once

#include "gate/gate.h"
#include "link/request.h"

struct caller caller_of_request(const struct link_request *request);
/*
 * If another token would change the verdict, adds WWW-Authenticate and returns the status that
 * goes with it. Otherwise it returns 0. `tool` is NULL for a verdict of gate_admit().
 */
unsigned challenge_add(struct link_request *request, enum gate_verdict verdict,
                       const struct tool *tool);
/* Answers with such a verdict's challenge. */
void challenge_send(struct link_request *request, enum gate_verdict verdict,
                    const struct tool *tool);
