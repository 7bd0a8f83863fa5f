package cli

import (
	"fmt"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/deltactl/deltactl/internal/sql/duck"
)

// TestSQLScripts runs the transcripts in testdata/sql, in which the condition
// [sql] holds if the build includes DuckDB.
func TestSQLScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:           "testdata/sql",
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("TZ", "Pacific/Chatham")
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "sql" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return duck.Available, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": scriptExits},
	})
}
