// The behaviour that any page can request through data attributes.

import "./forms.js";
import "./polling.js";
import "./shortcuts.js";
