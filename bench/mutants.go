package main

// mutants are faults that errand once had, each as the least change that brings it back.
func mutants() []mutant {
	const decide, moves = "internal/journal/decide.go", "internal/journal/moves.go"
	return []mutant{
		{
			"Anybody's Again frees an unknown write", moves,
			"return d.end(r, d.taker(r))", "return d.end(r, Owner)",
		},
		{
			"A batch's workflow line is never found by the same command again", decide,
			`r.Batch != "" && r.Batch == claim.Batch {`, `r.Batch != "" && (r.Batch == claim.Batch || r.Run) {`,
		},
		{
			"A workflow line that waits for approval starts anew", decide,
			"case r.Outcome == Stopped:",
			"case r.Outcome == Stopped && r.Batch != \"\":\nreturn nil\ncase r.Outcome == Stopped:",
		},
		{
			"A line that was given an old result runs when its batch is resumed", decide,
			"return d.bind(r, LineName, RequestName)", "return d.bind(r, RequestName)",
		},
		{
			"A refusal frees a write before it is delivered", decide,
			"return d.bind(r, LineName, RequestName)",
			"r.Pending = false\n_ = d.end(r, Owner)\nreturn d.bind(r, LineName)",
		},
		{
			"A person's Resume delivers the run's result", "internal/journal/owner.go",
			"if taker == Onlooker {\n\t\treturn Receipt{}", "if taker == Onlooker {\n\t\ttaker = Owner",
		},
		{
			"A model's write is replayed after it was undone", decide,
			"case overtaken || !shared:", "case overtaken && false || !shared:",
		},
		{
			"A model's rewording is sent", "internal/journal/alike.go",
			"case len(found) == 0:", "case len(found) >= 0:",
		},
		{
			"A rewritten script repeats a write", "internal/runs/scriptstep.go",
			"if claim.Guarded {", "if claim.Guarded && false {",
		},
		{
			"A changed credential ends a model's minute", decide,
			"switch {\n\t\tcase claim.Guessed:", "switch {\ncase claim.Guessed && r.Account == claim.Account:",
		},
	}
}
