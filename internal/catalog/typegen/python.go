package typegen

import (
	"fmt"
	"strconv"
	"strings"
)

// pythonNames are those that a module uses for itself, and the keywords that begin with a capital.
const pythonNames = "Any AsyncErrand Decimal Errand ExecOptions False FileInput Generic Literal Mapping Never None " +
	"NotRequired Sequence True TypeAlias TypeVar TypedDict TypedOptions Union Unpack"

// mypy compares every two overloads of a file that it checks, which takes minutes for a large API.
const pythonHead = `# ` + banner + `
# mypy: ignore-errors
# ruff: noqa
# fmt: off
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Generic, Literal, Never, NotRequired, TypeAlias, TypedDict, TypeVar
from typing import Union, Unpack, overload

import errand_sdk
from errand_sdk import ExecOptions, FileInput, TypedOptions
`

const pythonResult = `
if not TYPE_CHECKING:
    Errand, AsyncErrand = errand_sdk.Errand, errand_sdk.AsyncErrand
else:
    _Data = TypeVar("_Data")

    class _Result(errand_sdk.Result, Generic[_Data]):
        data: _Data
`

func python(m *module) string {
	w := &strings.Builder{}
	w.WriteString(pythonHead)
	for _, n := range m.sorted() {
		w.WriteString("\n")
		pythonComment(w, "", n.comment)
		if n.kind == objectKind && len(n.fields) > 0 {
			pythonObject(w, n)
		} else {
			fmt.Fprintf(w, "%s: TypeAlias = %s\n", n.name, pythonSpell(n))
		}
	}
	w.WriteString(pythonResult)
	pythonClient(w, m, "Errand", "def")
	pythonClient(w, m, "AsyncErrand", "async def")
	return w.String()
}

// pythonClient gives each tool two overloads: the second is for the calls whose data is not the described reply.
func pythonClient(w *strings.Builder, m *module, class, def string) {
	fmt.Fprintf(w, "\n    class %s(errand_sdk.%[1]s):\n", class)
	w.WriteString(`        """The SDK's client, whose exec knows these tools."""` + "\n\n")
	for _, s := range m.tools {
		overload := func(args *node, options, data string) {
			optional := " | None = None"
			if s.needsArgs() {
				optional = ""
			}
			fmt.Fprintf(w, "        @overload\n        %s exec(self, tool: Literal[%s], args: %s%s, "+
				"**options: Unpack[%s]) -> _Result[%s]: ...\n", def, strconv.Quote(s.id), args.name, optional, options, data)
		}
		pythonComment(w, "        ", s.comment)
		overload(s.args, "TypedOptions", s.data.name)
		overload(s.args, "ExecOptions", "Any")
		if s.selecting != nil {
			overload(s.selecting, "ExecOptions", "Any")
		}
	}
	fmt.Fprintf(w, "        %s exec(self, tool: Any, args: Any = None, **options: Any) -> Any: ...\n", def)
}

// pythonComment lets no text pass for a directive such as "# type: ignore".
func pythonComment(w *strings.Builder, indent, text string) {
	if text != "" {
		w.WriteString(indent + "#: " + strings.ReplaceAll(text, "# ", "#\\ ") + "\n")
	}
}

// pythonObject uses the form of TypedDict that takes any name for a field.
func pythonObject(w *strings.Builder, n *node) {
	name := n.name
	if n.input && n.item != nil { // a TypedDict takes no other members
		name = "_" + name
	}
	fmt.Fprintf(w, "%s = TypedDict(%[1]q, {\n", name)
	for _, f := range n.fields {
		value := pythonRefer(f.value)
		if !f.required {
			value = "NotRequired[" + value + "]"
		}
		pythonComment(w, "    ", f.comment)
		fmt.Fprintf(w, "    %s: %s,\n", strconv.Quote(f.name), value)
	}
	w.WriteString("})\n")
	if name != n.name {
		fmt.Fprintf(w, "%s: TypeAlias = Union[%s, Mapping[str, Any]]\n", n.name, name)
	}
}

// pythonRefer quotes a name, which may be declared further down.
func pythonRefer(n *node) string {
	if n.name != "" {
		return strconv.Quote(n.name)
	}
	return pythonSpell(n)
}

func pythonSpell(n *node) string {
	list, mapping, number := "list", "dict", "float"
	if n.input {
		list, mapping, number = "Sequence", "Mapping", "Union[float, Decimal]"
	}
	switch n.kind {
	case nullKind:
		return "None"
	case booleanKind:
		return "bool"
	case integerKind:
		return "int"
	case numberKind:
		return number
	case stringKind:
		return "str"
	case fileKind:
		return "FileInput"
	case literalKind:
		return "Literal[" + pythonLiteral(n.literal) + "]"
	case listKind:
		return list + "[" + pythonRefer(n.item) + "]"
	case objectKind:
		if n.item == nil {
			return mapping + "[str, Never]"
		}
		return mapping + "[str, " + pythonRefer(n.item) + "]"
	case unionKind:
		return pythonUnion(n)
	default:
		return "Any"
	}
}

func pythonUnion(n *node) string {
	var literals, choices []string
	for _, choice := range spellChoices(n, pythonRefer) {
		if inner, ok := strings.CutPrefix(choice, "Literal["); ok {
			literals = append(literals, inner[:len(inner)-1])
		} else {
			choices = append(choices, choice)
		}
	}
	if literals != nil {
		choices = append([]string{"Literal[" + strings.Join(literals, ", ") + "]"}, choices...)
	}
	switch {
	case len(choices) == 0:
		return "Never"
	case len(choices) == 1 && choices[0][0] != '"': // a bare string would be no type when the module runs
		return choices[0]
	}
	return "Union[" + strings.Join(choices, ", ") + "]"
}

func pythonLiteral(v any) string {
	switch v := v.(type) {
	case string:
		return strconv.Quote(v) // Go's escapes are all Python's too
	case bool:
		if v {
			return "True"
		}
		return "False"
	}
	return fmt.Sprint(v)
}
