package postman

import (
	"strings"
)

// isPlaceholder reports whether a value only holds the place of a real one.
func isPlaceholder(value string) bool {
	lower := strings.ToLower(strings.TrimSpace(value))
	words := strings.FieldsFunc(lower, func(r rune) bool { return strings.ContainsRune(" _-.,", r) })
	if isEmptyOrBracketed(lower) || len(words) == 0 {
		return isEmptyOrBracketed(lower)
	}
	if first := words[0]; len(words) > 1 && (first == "your" || first == "insert" || first == "replace") {
		return true
	}
	const stock = " string integer boolean changeme change_me placeholder tbd "
	bracketed := lower[0] == '{' && lower[len(lower)-1] == '}' && onlyWords(lower[1:len(lower)-1])
	return strings.Contains(stock, " "+lower+" ") || len(lower) > 2 && strings.Trim(lower, "x") == "" || bracketed ||
		isLorem(words)
}

// isLorem knows the text that Postman's converter makes up for a string.
func isLorem(words []string) bool {
	const (
		telling = " lorem ipsum dolor amet consectetur adipisicing eiusmod tempor incididunt labore dolore magna " +
			"aliqua enim veniam quis nostrud ullamco laboris nisi aliquip commodo consequat duis aute irure " +
			"reprehenderit voluptate velit esse cillum fugiat nulla pariatur excepteur sint occaecat cupidatat " +
			"proident sunt culpa officia deserunt mollit anim laborum exercitation elit minim "
		common = " sit sed do ut et ad ex ea in eu non qui id est "
	)
	found := false
	for i, word := range words {
		found = found || strings.Contains(telling, " "+word+" ")
		if i > 0 && i == len(words)-1 {
			word = " " + word // it cuts the last word short
		} else {
			word = " " + word + " "
		}
		if !strings.Contains(telling+common, word) {
			return false
		}
	}
	return found
}

// isEmptyOrBracketed knows the values that generated collections write, such as <string>.
func isEmptyOrBracketed(value string) bool {
	return value == "" || strings.HasPrefix(value, "<") && strings.HasSuffix(value, ">")
}
