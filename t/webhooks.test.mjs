// In one process, so that they share a stack. Each also runs alone.
import './webhooks/events.test.mjs';
import './webhooks/registration.test.mjs';
import './webhooks/delivery.test.mjs';
