// Package manual holds only tests, which keep the Markdown pages true to the code and to each other.
package manual
