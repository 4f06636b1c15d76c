// In one process, so that they share a stack. Each also runs alone.
import './sign-in/entering.test.mjs';
import './sign-in/leaving.test.mjs';
import './sign-in/github.test.mjs';
import './sign-in/settings.test.mjs';
