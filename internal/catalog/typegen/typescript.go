package typegen

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// typeScriptNames are those that a module uses for itself.
const typeScriptNames = "Array Errand ClientOptions FileInput Function Tools Typed Untyped"

const typeScriptHead = `// ` + banner + `
/* eslint-disable */
import { type ClientOptions, Errand as Untyped, type FileInput, type Typed } from "errand-sdk";

export type { FileInput };

/** The SDK's client, whose exec knows these tools. */
export type Errand = Typed<Tools>;
export const Errand = Untyped as unknown as new (options?: ClientOptions) => Errand;

export interface Tools {
`

type typeScriptWriter struct {
	strings.Builder
	identifier *regexp.Regexp
}

func typeScript(m *module) string {
	w := &typeScriptWriter{identifier: regexp.MustCompile(`^[A-Za-z_$][\w$]*$`)}
	w.WriteString(typeScriptHead)
	for _, s := range m.tools {
		w.comment("  ", s.comment)
		fmt.Fprintf(w, "  %s: { args: %s; data: %s", jsonText(s.id), s.args.name, s.data.name)
		if s.selecting != nil {
			w.WriteString("; selecting: " + s.selecting.name)
		}
		w.WriteString(" };\n")
	}
	w.WriteString("}\n")
	for _, n := range m.sorted() {
		w.WriteString("\n")
		w.comment("", n.comment)
		if n.kind == objectKind && len(n.fields) > 0 {
			w.object(n)
		} else {
			fmt.Fprintf(w, "export type %s = %s;\n", n.name, w.spell(n))
		}
	}
	return w.String()
}

// comment lets no text end the comment, or pass for a tag such as @ts-ignore.
func (w *typeScriptWriter) comment(indent, text string) {
	if text != "" {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "*/", `*\/`), "@", `\@`)
		w.WriteString(indent + "/** " + text + " */\n")
	}
}

// object writes an alias, since an interface would not pass for a Record.
func (w *typeScriptWriter) object(n *node) {
	// Every object has these, so one that leaves out such a field still seems to give it.
	inherited := []string{"constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString",
		"toString", "valueOf"}
	fmt.Fprintf(w, "export type %s = {\n", n.name)
	for _, f := range n.fields {
		name, value := f.name, w.refer(f.value)
		if !w.identifier.MatchString(name) {
			name = jsonText(name)
		}
		if !f.required {
			if name += "?"; n.input && slices.Contains(inherited, f.name) {
				value += " | Function"
			}
			if n.input {
				value += " | undefined"
			}
		}
		w.comment("  ", f.comment)
		fmt.Fprintf(w, "  %s: %s;\n", name, value)
	}
	if n.item != nil { // it would have to cover the fields too
		w.WriteString("  [name: string]: unknown;\n")
	}
	w.WriteString("};\n")
}

func (w *typeScriptWriter) refer(n *node) string {
	if n.name != "" {
		return n.name
	}
	return w.spell(n)
}

func (w *typeScriptWriter) spell(n *node) string {
	switch n.kind {
	case nullKind:
		return "null"
	case booleanKind:
		return "boolean"
	case integerKind, numberKind:
		if n.input {
			return "number | bigint"
		}
		return "number"
	case stringKind:
		return "string"
	case fileKind:
		return "FileInput"
	case literalKind:
		return jsonText(n.literal)
	case listKind:
		item := w.refer(n.item)
		if strings.Contains(item, " ") {
			item = "(" + item + ")"
		}
		if n.input {
			return "readonly " + item + "[]"
		}
		return item + "[]"
	case objectKind:
		if n.item == nil {
			return "{ [name: string]: never }"
		}
		return "{ [name: string]: " + w.refer(n.item) + " }"
	case unionKind:
		if len(n.choices) == 0 {
			return "never"
		}
		return strings.Join(spellChoices(n, w.refer), " | ")
	default:
		return "unknown"
	}
}

func jsonText(scalar any) string {
	text, _ := json.Marshal(scalar) // a scalar always has a form
	return string(text)
}
