package store

import (
	"embed"
	"fmt"
	"io/fs"

	"github.com/errand/errand/internal/fault"
)

// Migration n takes the store from version n-1 to n. A released one is never edited.
//
//go:embed migrations/*.sql
var migrations embed.FS

// What only PostgreSQL takes of a migration has the same name, and runs after it.
//
//go:embed migrations/postgres/*.sql
var teamMigrations embed.FS

func steps() []fs.DirEntry {
	all, _ := migrations.ReadDir("migrations") // it is embedded
	return all
}

func migrate(steps []fs.DirEntry, script func(statements string) error) error {
	for _, step := range steps {
		statements, err := migrations.ReadFile("migrations/" + step.Name())
		if err == nil {
			err = script(string(statements))
		}
		if err != nil {
			return fmt.Errorf("migration %s: %w", step.Name(), err)
		}
	}
	return nil
}

func checkVersion(name string, version int) error {
	if version <= len(steps()) {
		return nil
	}
	return fault.Hinted(fault.New(fault.Config, "the store %s has format %d, and this errand knows up to %d", name, version, len(steps())), "upgrade errand")
}
