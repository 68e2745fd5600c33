// Package commandtree lends forge's commands to the manual's generator and tests.
// An export of pkg/cli would promise them, and cobra's types, to other modules.
package commandtree

import "github.com/spf13/cobra"

// New returns a tree to read, and not to run. Importing pkg/cli sets it.
var New func() *cobra.Command
