package discover

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
)

func TestKindsOfWording(t *testing.T) {
	var briefs []catalog.Brief
	for line := range strings.Lines(`barn.create_pin PUT /notes/{id}/pin
barn.delete_pin DELETE /notes/{id}/pin
barn.create_webhook POST /webhooks
barn.follow_farmer PUT /farmers/{id}/follow
barn.unfollow_farmer DELETE /farmers/{id}/follow
barn.get_organization GET /organization
barn.create_label POST /labels
barn.delete_label DELETE /labels/{id}
barn.list_labels GET /labels
barn.create_tractor POST /tractors
barn.update_tractor PATCH /tractors/{id}
barn.list_tractors GET /tractors
barn.list_tractor_wheels GET /tractors/{id}/wheels
barn.weigh_goat_x POST /goats/{id}/x
barn.weigh_goat_y POST /goats/{id}/y
yard.create_message POST /messages
yard.list_tractors GET /v1/tractors`) {
		f := strings.Fields(line)
		briefs = append(briefs, catalog.Brief{ID: f[0], Integration: f[0][:4], Method: f[1], Path: f[2]})
	}
	full := map[string]tool.Tool{
		"barn.weigh_goat_x": {Deprecated: true},
		"barn.update_tractor": {
			Bodies: []tool.Body{{Schema: json.RawMessage(`{"$ref":"#/$defs/T"}`)}},
			Defs:   json.RawMessage(`{"T":{"allOf":[{"$ref":"#/$defs/T"},true],"properties":{"state":{"enum":["parked",1]}}}}`),
		},
	}
	x := newIndex(briefs)
	for intent, want := range map[string]string{
		"unpin it":                            "barn.delete_pin",
		"stop following that farmer":          "barn.unfollow_farmer",
		"could you please take the label off": "barn.delete_label",
		"a web hook":                          "barn.create_webhook",
		"organisations":                       "barn.get_organization",
		"tractorwheels":                       "barn.list_tractor_wheels",
		"what lables are there":               "barn.list_labels",
		"which wheels does the tractor have":  "barn.list_tractor_wheels",
		"park the tractor":                    "barn.update_tractor",
		"weigh the goat":                      "barn.weigh_goat_y",
		"list the yard's tractors":            "yard.list_tractors",
		`text Sam "new tractor wheels"`:       "yard.create_message",
		"add a label named tractor wheels":    "barn.create_label",
		`"list labels"`:                       "barn.list_labels",
	} {
		got := x.search(Query{Intent: intent, Top: 3}, func(id string) *inputs {
			return inputsOf(new(full[id]), strings.Contains(id, ".list_") || strings.Contains(id, ".get_"))
		})
		if len(got) == 0 || got[0].ID != want {
			t.Errorf("%q gave %v, want %s first", intent, got, want)
		}
	}
}
