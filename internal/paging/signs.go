package paging

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/text/doc"
)

// signs are what a page says of its list, under the usual names. A number is -1 if it is not said.
type signs struct {
	// link is the Link header's next page.
	link string
	// pointers hold the next page's address or cursor, the surest first.
	pointers []pointer
	// more names a flag that says that the list goes on, and last is set by one that says that it does not.
	more string
	last bool
	// blankPointer means that a pointer is there and leads nowhere. noNext means that the page is in a format whose
	// next link is left out at the end.
	blankPointer, noNext bool

	total     int
	totalName string
	// looseTotal means that its name could mean something else, as an order's total does.
	looseTotal bool
	// pages counts the list's. number, offset and size are this page's.
	pages, number, offset, size int
	// unexplained names a field that means nothing here, and so could be a cursor.
	unexplained string
}

// pointer is a field that leads to the next page.
type pointer struct {
	member
	// mayEcho means that it could be this page's own cursor.
	mayEcho bool
}

func (p pointer) isURL() bool {
	name, text := plain(p.name), textOf(p.value)
	ends := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	switch {
	case p.value[0] != '"':
		return false
	case slices.ContainsFunc([]string{"link", "url", "uri", "href"}, ends):
		return true
	}
	return among("next nextpage", name) &&
		(strings.Contains(text, "://") || strings.Contains(text, "?") || text[0] == '/')
}

func isEnvelope(name string) bool {
	return among("links meta metadata responsemetadata paging pagination pageinfo page pages cursor cursors info "+
		"resultinfo additionaldata", name)
}

func readSigns(around []member, headers map[string]string) signs {
	s := signs{total: -1, pages: -1, number: -1, offset: -1, size: -1}
	s.link, s.last, s.noNext = readLinks(headers["link"])
	s.readFields(around, "", 0)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		s.readHeader(name, headers[name])
	}
	slices.SortStableFunc(s.pointers, func(a, b pointer) int { return a.rank() - b.rank() })
	return s
}

func (p pointer) rank() int {
	switch {
	case p.isURL():
		return 0
	case p.mayEcho:
		return 2
	}
	return 1
}

func (s *signs) readHeader(name, text string) {
	short := name
	for _, prefix := range []string{"x-", "wp-", "ms-", "pagination-"} {
		short = strings.TrimPrefix(short, prefix)
	}
	value := json.RawMessage(text)
	if !doc.IsNumber(text) && !among("true false", text) {
		value = doc.Marshal(text)
	}
	short = plain(short)
	switch short {
	case "contentrange":
		s.readRange(name, text)
	case "nextrange":
		s.more = name
	}
	known := s.readField(member{short, value}, short, "", nil)
	if !known && (strings.Contains(short, "cursor") || strings.Contains(short, "continu") ||
		strings.HasSuffix(short, "token") && strings.Contains(short, "page")) {
		s.unexplained = name
	}
}

// readRange reads a range of items, such as "0-24/319" or "items 0-24/319".
func (s *signs) readRange(name, text string) {
	span, length, _ := strings.Cut(text, "/")
	total, err := strconv.Atoi(length)
	switch {
	case err != nil || strings.HasPrefix(span, "bytes"):
	case strings.HasSuffix(span, "-"+strconv.Itoa(total-1)):
		s.last = true
	default:
		s.total, s.totalName, s.looseTotal = total, name, false
	}
}

// readFields reads an object. within is its plain name, or "" for the page itself.
func (s *signs) readFields(fields []member, within string, depth int) {
	for _, m := range fields {
		name := strings.TrimPrefix(plain(m.name), "odata")
		switch links := relations(m); {
		case len(links) > 0:
			s.readFields(links, "links", depth+1)
		case isObject(m.value) && !isBlank(m.value) && among("next nextpage", name):
			for _, inner := range membersOf(m.value) {
				if !isBlank(inner.value) &&
					(among("href url uri link", plain(inner.name)) || positionOf(inner.name) != "") {
					s.pointers = append(s.pointers, pointer{member: inner})
				}
			}
			if len(s.pointers) == 0 {
				s.pointers = append(s.pointers, pointer{member: m})
			}
		case name == "total" && find(membersOf(m.value), "relation") != nil: // Elasticsearch
			s.readField(member{m.name, find(membersOf(m.value), "value")}, "totalhits", within, fields)
		case isObject(m.value) && isEnvelope(name) && depth < maxNesting:
			s.readFields(membersOf(m.value), name, depth+1)
		case isArray(m.value), len(m.value) > maxSign, s.readField(m, name, within, fields), isBlank(m.value):
		case !among("kind object type etag id ok success status apiversion resourceversion selflink self href url "+
			"requestid jsonapi resourcetype", name):
			s.unexplained = m.name
		}
	}
}

const moreFlags = "hasmore hasnext hasnextpage more moreresults hasmoreitems moreitemsincollection istruncated"

// itemWords are what a reply may call its list's items.
const itemWords = "results result items item elements entries entry records record hits rows row matches objects found"

// cutShort reports whether a flag of this plain name says that items were left out.
func cutShort(name string) bool {
	for _, start := range []string{"hasmore", "more", "hasnext", "incomplete", "partial", "truncated"} {
		rest, ok := strings.CutPrefix(strings.TrimPrefix(name, "is"), start)
		if ok && (rest == "" || among(itemWords+" pages data available search", rest)) {
			return true
		}
	}
	return name == "exceededtransferlimit"
}

// A longer value is content, and no cursor or count, so it is not copied to be read as one.
const maxSign = 1 << 20

// isTotal reports whether a plain name is surely that of the list's length, as totalNumberOfRecords is.
func isTotal(name string) bool {
	rest, ok := strings.CutPrefix(name, "total")
	rest = strings.TrimSuffix(strings.TrimPrefix(rest, "numberof"), "count")
	return ok && among(itemWords, rest) || among("totalcount totalsize numfound nbhits", name)
}

// readField reports whether it knows the field's name. beside are the fields of the same object.
func (s *signs) readField(m member, name, within string, beside []member) bool {
	flag, isFlag := string(m.value) == "true", among("true false", string(m.value))
	n, err := strconv.Atoi(textOf(m.value))
	isCount := err == nil && n >= 0
	switch {
	case among(moreFlags, name) && among("true false 1 0", textOf(m.value)):
		s.readFlag(m.name, among("true 1", textOf(m.value)))
	case flag && cutShort(name) && find(beside, "id") == nil: // false would not show that the list is over
		s.readFlag(m.name, true)
	case isFlag && (among("islast islastpage last lastpage endofstream", name) ||
		name == "done" && len(named("totalsize nextrecordsurl", beside)) > 0):
		s.readFlag(m.name, !flag)
	case isFlag && flag && name == "next":
		s.readFlag(m.name, true)
	case leadsOn(name) && isBlank(m.value):
		s.blankPointer = true
	case leadsOn(name):
		s.pointers = append(s.pointers, pointer{member: m})
	case name == "context" && m.name[0] == '@', name == "deltalink",
		within == "links" && among("first last prev previous", name):
		s.noNext = true
	case isCount && s.readCount(m, name, n, beside):
	case positionOf(name) != "" && m.value[0] == '"' && !isBlank(m.value):
		s.pointers = append(s.pointers, pointer{member: m, mayEcho: true})
	default:
		return false
	}
	return true
}

func (s *signs) readFlag(name string, more bool) {
	if more {
		s.more = name
	} else {
		s.last = true
	}
}

func (s *signs) readCount(m member, name string, n int, beside []member) bool {
	switch {
	case isTotal(name), name == "count" && (!strings.EqualFold(m.name, name) || find(beside, "previous") != nil):
		s.total, s.totalName, s.looseTotal = n, m.name, false
	case name == "total", name == "count":
		if s.total < 0 || s.looseTotal && name == "total" {
			s.total, s.totalName, s.looseTotal = n, m.name, beside != nil
		}
	case among("totalpages pagecount pages lastpage numpages", name):
		s.pages = n
	case among("page currentpage pagenumber pageno pageindex", name), name == "number" && find(beside, "size") != nil:
		s.number = n
	case among("offset skip start startat startindex", name):
		s.offset = n
	case isSize(name):
		s.size = n
	default:
		return false
	}
	return true
}

// leadsOn reports whether a field of this plain name is for the next page alone.
func leadsOn(name string) bool {
	rest, isNext := strings.CutPrefix(name, "next")
	rest = strings.TrimPrefix(rest, "page")
	return isNext && (rest == "" || among("cursor token link url uri href offset marker key start number recordsurl "+
		"continuationtoken", rest)) || among("endcursor aftercursor continuationtoken continuation continue", name)
}

// strayPointer names a field, in these or the objects inside them, that sounds like a way to the next page, or is "".
func strayPointer(fields []member, depth int) string {
	for _, m := range fields {
		name := plain(m.name)
		has := func(words string) bool { return hasAny(name, words) }
		switch {
		case isBlank(m.value), isArray(m.value), has("prev before sync"):
		case among("after marker", name), has("next continu scroll bookmark lastevaluated"),
			has("cursor") && !isObject(m.value):
			return m.name
		case depth < maxNesting:
			if inner := strayPointer(membersOf(m.value), depth+1); inner != "" {
				return inner
			}
		}
	}
	return ""
}

// The ways in which an input can say where a page starts. Each is also a style.
const (
	byPage   = "page"
	byOffset = "offset"
	byCursor = "cursor"
)

// opaqueCursors are inputs whose value can only come from a reply, the likeliest first.
const opaqueCursors = "cursor pagetoken nexttoken nextpagetoken startcursor pagecursor nextcursor continuationtoken " +
	"continuation continue paginationtoken skiptoken bookmark"

// itemCursors are inputs whose value may be the last item's id.
const itemCursors = "startingafter after afterid pageafter startafter marker"

// positionOf says how an input of this name places a page, or "" if it does not.
func positionOf(name string) string {
	switch name = plain(name); {
	case among("page pagenumber pageno pagenum pageindex", name):
		return byPage
	case among("offset skip startat startindex pageoffset", name):
		return byOffset
	case among(opaqueCursors, name), among(itemCursors, name):
		return byCursor
	}
	return ""
}

func isSize(name string) bool {
	return among("limit perpage pagesize size maxresults itemsperpage pagelen pagelimit top count", plain(name))
}

// lead returns the first pointer that is surely for the next page, or nil.
func (s *signs) lead() *pointer {
	if len(s.pointers) == 0 || s.pointers[0].mayEcho || s.last {
		return nil
	}
	return &s.pointers[0]
}
