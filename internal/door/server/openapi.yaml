openapi: 3.1.0
info:
  title: errand-server
  version: "1"
  description: >-
    Runs API calls for agents, and shows their records. x-role is the least role that may use an operation.
    A token that is bound to a tenant acts for that tenant and sees no other's records.
    One that is limited to some tools sees no other tool, and none of their records.
security: [{token: []}]
paths:
  /healthz:
    get:
      operationId: health
      summary: Say that the process is up
      security: []
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Status"}
  /readyz:
    get:
      operationId: readiness
      summary: Say whether this replica takes calls
      description: It is 503 while the store cannot be reached, and during a drain.
      security: []
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Status"}
  /v1/whoami:
    get:
      operationId: whoami
      summary: Show who the token belongs to
      x-role: agent
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object, properties: {name: {type: string}, role: {enum: [agent, app, approver, admin]}, tenant: {type: string}, only: {type: array, items: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/exec:
    post:
      operationId: exec
      summary: Call an enabled tool
      description: The result of a POST or PATCH counts as received only once it is acknowledged; until then the same call gets it again. After a broken connection, send the same request with the same request_id, to any replica.
      x-role: agent
      requestBody: {$ref: "#/components/requestBodies/Call"}
      responses:
        "200":
          description: The answer, or with Accept a stream whose last frame has the answer or an error.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Result"}}
            application/x-ndjson: {schema: {$ref: "#/components/schemas/Frame"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/exec/dry-run:
    post:
      operationId: dry_run
      summary: Show the request that a call would send
      x-role: agent
      requestBody: {$ref: "#/components/requestBodies/Call"}
      responses:
        "200":
          description: The answer, or with Accept a stream whose last frame has the answer or an error.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Preview"}}
            application/x-ndjson: {schema: {$ref: "#/components/schemas/Frame"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/exec/explain:
    post:
      operationId: explain
      summary: Describe how a call would be made
      x-role: agent
      requestBody: {$ref: "#/components/requestBodies/Call"}
      responses:
        "200":
          description: The answer, or with Accept a stream whose last frame has the answer or an error.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Explanation"}}
            application/x-ndjson: {schema: {$ref: "#/components/schemas/Frame"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/exec/demo:
    post:
      operationId: demo
      summary: Answer a call from the description's examples
      x-role: agent
      requestBody: {$ref: "#/components/requestBodies/Call"}
      responses:
        "200":
          description: The answer, or with Accept a stream whose last frame has the answer or an error.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Result"}}
            application/x-ndjson: {schema: {$ref: "#/components/schemas/Frame"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/exec/place:
    post:
      operationId: place
      summary: Identify the write of a batch's line, and send nothing
      description: Before it resumes a batch, a client holds each line against the writes that the batch has made. The answer is empty for a read.
      x-role: agent
      requestBody: {$ref: "#/components/requestBodies/Call"}
      responses:
        "200":
          description: The answer, or with Accept a stream whose last frame has the answer or an error.
          content:
            application/json: {schema: {$ref: "#/components/schemas/LineWrite"}}
            application/x-ndjson: {schema: {$ref: "#/components/schemas/Frame"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/exec/interrupt:
    post:
      operationId: interrupt
      summary: End a call of your own, on whichever replica runs it
      description: The call's own reply gives its outcome.
      x-role: agent
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [request_id], properties: {request_id: {type: string}}}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Error"}
  /v1/batches:
    post:
      operationId: batches/start
      summary: Start a batch, or check one to resume
      description: Each line is then a call with batch_id and line.
      x-role: agent
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {resume: {type: string}, tenant: {type: string}}}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object, properties: {id: {type: string}, writes: {type: array, items: {$ref: "#/components/schemas/LineWrite"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/tools:
    get:
      operationId: tools/list
      summary: List tools or integrations, as `errand list` does
      x-role: agent
      parameters:
        - {name: kind, in: query, schema: {type: string, default: tooling}, description: "tooling, methods or integrations."}
        - {name: pattern, in: query, schema: {type: string}}
        - {$ref: "#/components/parameters/text"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Error"}
  /v1/tools/{id}:
    get:
      operationId: tools/info
      summary: Show a tool's inputs, as `errand info` does
      x-role: agent
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {$ref: "#/components/parameters/text"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: [array, object]}
        default: {$ref: "#/components/responses/Error"}
  /v1/tools/{id}/definition:
    get:
      operationId: tools/definition
      summary: Get an enabled tool as it is compiled, and the pace of a batch of it
      x-role: agent
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object, properties: {tool: {type: object}, max_concurrent: {type: integer}, batch_delay_ms: {type: integer}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/tools/{id}/plan:
    get:
      operationId: tools/plan
      summary: Show a workflow's steps, as `errand plan` does
      x-role: agent
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {$ref: "#/components/parameters/text"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Error"}
  /v1/discover:
    get:
      operationId: discover
      summary: Find tools by what you want to do
      x-role: agent
      parameters:
        - {name: intent, in: query, required: true, schema: {type: string}}
        - {name: top, in: query, schema: {type: integer, minimum: 1}}
        - {name: enabled, in: query, schema: {type: boolean}}
        - {name: only, in: query, schema: {type: array, items: {type: string}}}
        - {$ref: "#/components/parameters/text"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Error"}
  /v1/types:
    get:
      operationId: types/get
      summary: Write types for the enabled tools, as `errand types` does
      x-role: agent
      parameters:
        - {name: language, in: query, schema: {type: string, enum: [typescript, python]}}
        - {name: only, in: query, schema: {type: array, items: {type: string}}}
      responses:
        "200":
          description: The module's source.
          content:
            application/json:
              schema: {type: object, required: [text], properties: {text: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/toolset:
    get:
      operationId: toolset/list
      summary: List the enabled tools for a model, as `errand tools list` does
      x-role: agent
      parameters:
        - {name: only, in: query, schema: {type: array, items: {type: string}}}
        - {name: mode, in: query, schema: {type: string, enum: [search, direct]}}
        - {name: files, in: query, schema: {type: string}, description: "The client's folder of files, to name in the descriptions."}
        - {$ref: "#/components/parameters/text"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Error"}
  /v1/toolset/definitions:
    get:
      operationId: toolset/definitions
      summary: List all that a model is offered, errand's own tools included
      x-role: agent
      parameters:
        - {name: only, in: query, schema: {type: array, items: {type: string}}}
        - {name: mode, in: query, schema: {type: string, enum: [search, direct]}}
        - {name: files, in: query, schema: {type: string}, description: "The client's folder of files, to name in the descriptions."}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object, properties: {tools: {type: array, items: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/toolset/call:
    post:
      operationId: toolset/call
      summary: Run a model's call of one of those tools, as `errand tools call` does
      description: The result or the error is worded for the model, and its arguments can name no file. It is sent again, interrupted and acknowledged as a call of /v1/exec is.
      x-role: agent
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties:
                name: {type: string}
                arguments: {type: string, description: The JSON text that the model wrote.}
                mode: {type: string, enum: [search, direct]}
                only: {type: array, items: {type: string}}
                max_chars: {type: integer}
                tenant: {type: string}
                key: {type: string}
                wait: {type: boolean}
                request_id: {type: string, maxLength: 255}
                resent: {type: boolean, description: "Set it after a broken connection, so that the model's again is not used twice."}
      responses:
        "200":
          description: The answer, or with Accept a stream whose last frame has the answer or an error.
          content:
            application/json: {schema: {type: object}}
            application/x-ndjson: {schema: {$ref: "#/components/schemas/Frame"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/toolset/tools/{id}:
    get:
      operationId: toolset/info
      summary: Describe a tool for a model
      x-role: agent
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {name: only, in: query, schema: {type: array, items: {type: string}}}
        - {name: mode, in: query, schema: {type: string, enum: [search, direct]}}
        - {name: files, in: query, schema: {type: string}}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Error"}
  /v1/toolset/records/{id}:
    get:
      operationId: toolset/record
      summary: Check that a model with this tenant and these tools may have a call, an approval or a run
      x-role: agent
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {name: only, in: query, schema: {type: array, items: {type: string}}}
        - {$ref: "#/components/parameters/tenant"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Error"}
  /v1/toolset/results:
    post:
      operationId: toolset/keep
      summary: Keep a result that is too long for a model, under a handle that only this caller and tenant can read
      x-role: agent
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {tenant: {type: string}, data: {type: string, description: JSON text.}, more: {type: boolean}}}
      responses:
        "200":
          description: The handle.
          content:
            application/json:
              schema: {type: object, properties: {id: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/toolset/results/{id}:
    get:
      operationId: toolset/read
      summary: Read a long result by its handle
      x-role: agent
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {$ref: "#/components/parameters/tenant"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Error"}
  /v1/toolset/resolve:
    post:
      operationId: toolset/resolve
      summary: Turn a model's call into a tool's id and arguments
      x-role: agent
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Named"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Named"}
        default: {$ref: "#/components/responses/Error"}
  /v1/calls:
    get:
      operationId: calls/list
      summary: List writes, newest first
      x-role: agent
      parameters:
        - {name: outcome, in: query, schema: {type: string, enum: [succeeded, failed, unknown, running]}}
        - {$ref: "#/components/parameters/tenant"}
        - {$ref: "#/components/parameters/tool"}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object, properties: {calls: {type: array, items: {$ref: "#/components/schemas/Write"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/calls/{id}:
    get:
      operationId: calls/show
      summary: Show a call, with its kept request and its reply or result
      x-role: agent
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Write"}
        default: {$ref: "#/components/responses/Error"}
  /v1/calls/{id}/acknowledge:
    post:
      operationId: calls/acknowledge
      summary: Say that a write's result has been received
      description: The id is its call_id, or the run_id of a workflow. From then on the same call is a new one. The answer is the same for any id.
      x-role: agent
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Error"}
  /v1/calls/{id}/check:
    post:
      operationId: calls/check
      summary: Look at the provider for a write whose outcome is unknown
      description: The tool's confirm settles it if it finds it. With none, candidates resemble the request, and nothing is settled.
      x-role: agent
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object, properties: {call_id: {type: string}, outcome: {type: string}, settled_by: {type: string}, data: {}, read_with: {type: string}, candidates: {type: array}, note: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/calls/{id}/resolve:
    post:
      operationId: calls/resolve
      summary: Say what became of a write whose outcome is unknown
      x-role: approver
      parameters:
        - {$ref: "#/components/parameters/id"}
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [outcome], properties: {outcome: {enum: [succeeded, failed]}, data: {}, if_attempts: {type: integer, description: Refuse unless it still has this many attempts.}}}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Write"}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs:
    get:
      operationId: runs/list
      summary: List the runs of workflows, newest first
      x-role: agent
      parameters:
        - {name: state, in: query, schema: {type: string, enum: [running, interrupted, paused, succeeded, failed, cancelled]}}
        - {$ref: "#/components/parameters/tool"}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object, properties: {runs: {type: array, items: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{id}:
    get:
      operationId: runs/show
      summary: Show a run and its steps
      x-role: agent
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{id}/cancel:
    post:
      operationId: runs/cancel
      summary: End a run after the step in flight
      x-role: approver
      parameters:
        - {$ref: "#/components/parameters/id"}
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {if_state: {type: string, description: Refuse unless it still has this state.}, if_steps: {type: integer, description: Refuse unless it still has this many steps.}}}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object, properties: {run_id: {type: string}, state: {type: string}, applied_steps: {type: array, items: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/approvals:
    get:
      operationId: approvals/list
      summary: List the requests that were put to a person
      x-role: agent
      parameters:
        - {name: status, in: query, schema: {type: string, enum: [pending, approved, denied, used, expired, all], default: pending}}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object, properties: {approvals: {type: array, items: {$ref: "#/components/schemas/Approval"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/approvals/{id}:
    get:
      operationId: approvals/show
      summary: Show the exact request, with credentials masked
      x-role: agent
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Approval"}
        default: {$ref: "#/components/responses/Error"}
  /v1/approvals/{id}/approve:
    post:
      operationId: approvals/approve
      summary: Let one exact request run, once
      description: To make the call too, send its id and tenant to /v1/exec as resume.
      x-role: approver
      parameters:
        - {$ref: "#/components/parameters/id"}
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Answer"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Approval"}
        default: {$ref: "#/components/responses/Error"}
  /v1/approvals/{id}/deny:
    post:
      operationId: approvals/deny
      summary: Refuse a request, or take back an unused approval
      x-role: approver
      parameters:
        - {$ref: "#/components/parameters/id"}
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Answer"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Approval"}
        default: {$ref: "#/components/responses/Error"}
  /v1/audit/calls:
    get:
      operationId: audit/calls
      summary: List every call once, sent or not, newest first
      x-role: agent
      parameters:
        - {$ref: "#/components/parameters/tool"}
        - {$ref: "#/components/parameters/tenant"}
        - {$ref: "#/components/parameters/since_ms"}
        - {name: until_ms, in: query, schema: {type: integer}, description: The age of the newest call wanted.}
        - {name: outcome, in: query, schema: {type: string, enum: [succeeded, failed, unknown, running, interrupted]}}
        - {name: category, in: query, schema: {type: string}}
        - {name: policy_id, in: query, schema: {type: string}}
        - {name: status, in: query, schema: {type: integer}}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object, properties: {calls: {type: array, items: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/audit/network:
    get:
      operationId: audit/network
      summary: List requests to providers, newest first
      x-role: agent
      parameters:
        - {$ref: "#/components/parameters/tool"}
        - {$ref: "#/components/parameters/tenant"}
        - {$ref: "#/components/parameters/since_ms"}
        - {name: call_id, in: query, schema: {type: string}}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object, properties: {requests: {type: array, items: {$ref: "#/components/schemas/Attempt"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/audit/network/{id}:
    get:
      operationId: audit/request
      summary: Show one request
      x-role: agent
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Attempt"}
        default: {$ref: "#/components/responses/Error"}
  /v1/audit/policy:
    get:
      operationId: audit/policy
      summary: List the calls that rules stopped, and people's answers
      x-role: agent
      parameters:
        - {$ref: "#/components/parameters/tool"}
        - {$ref: "#/components/parameters/tenant"}
        - {$ref: "#/components/parameters/since_ms"}
        - {name: policy_id, in: query, schema: {type: string}}
        - {name: status, in: query, schema: {type: string, enum: [blocked, error, approval_required, approved, denied]}}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object, properties: {decisions: {type: array, items: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/audit/stats:
    get:
      operationId: audit/stats
      summary: Count calls, retries and time by tool
      x-role: agent
      parameters:
        - {$ref: "#/components/parameters/tool"}
        - {$ref: "#/components/parameters/tenant"}
        - {$ref: "#/components/parameters/since_ms"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Error"}
  /v1/limits:
    get:
      operationId: limits/list
      summary: Show the shared pauses, paces and breakers
      x-role: agent
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object, properties: {limits: {type: array, items: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/limits/reset:
    post:
      operationId: limits/reset
      summary: Forget them, for one integration or for all
      description: The token must be bound to no tenant.
      x-role: admin
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {integration: {type: string}}}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object, properties: {cleared: {type: integer}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/simulation:
    get:
      operationId: simulation/show
      summary: Count a test's requests, and the writes that they applied
      description: |
        A token that is bound to a tenant is shown no counts. On any route, a client can send the header
        `Errand-Simulation` with a test's variables as a query, as in `ERRAND_DEMO=1`; a tape is given by its file's
        name. A server that does not have the same settings then refuses the request.
      x-role: agent
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                type: object
                properties:
                  variables:
                    type: array
                    description: Those of ERRAND_DEMO, ERRAND_RECORD, ERRAND_REPLAY and ERRAND_FAULTS that the server has.
                    items: {type: string}
                  tools:
                    type: object
                    additionalProperties:
                      type: object
                      properties:
                        requests: {type: integer}
                        applied: {type: integer}
                        faults: {type: integer}
                        missed: {type: integer}
        default: {$ref: "#/components/responses/Error"}
  /v1/simulation/reset:
    post:
      operationId: simulation/reset
      summary: Forget every simulated call, and start the faults and tapes again
      description: The token must be bound to no tenant. No real record is touched.
      x-role: admin
      requestBody:
        content:
          application/json:
            schema: {type: object}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Error"}
  /v1/tenants/{tenant}/connections:
    get:
      operationId: connections/list
      summary: List a tenant's connections and their states
      x-role: app
      parameters:
        - {$ref: "#/components/parameters/tenant_in_path"}
        - {name: state, in: query, schema: {enum: [ready, broken]}}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object, properties: {connections: {type: array, items: {$ref: "#/components/schemas/Connection"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/tenants/{tenant}/connections/{name}:
    put:
      operationId: connections/put
      summary: Store a tenant's credential
      x-role: app
      parameters:
        - {$ref: "#/components/parameters/tenant_in_path"}
        - {$ref: "#/components/parameters/name"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Credential"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Connected"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: connections/delete
      summary: Remove a tenant's connection, and revoke it where the provider can
      x-role: app
      parameters:
        - {$ref: "#/components/parameters/tenant_in_path"}
        - {$ref: "#/components/parameters/name"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Disconnected"}
        default: {$ref: "#/components/responses/Error"}
  /v1/tenants/{tenant}/connections/{name}/link:
    post:
      operationId: links/create
      summary: Make a link at which a tenant connects their own account
      x-role: app
      parameters:
        - {$ref: "#/components/parameters/tenant_in_path"}
        - {$ref: "#/components/parameters/name"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/LinkRequest"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Link"}
        default: {$ref: "#/components/responses/Error"}
  /v1/links/{id}/confirm:
    post:
      operationId: links/confirm
      summary: Complete a link, by saying which tenant came back
      description: id is the parameter link that the browser brought to return_to. If the link was made for another tenant, it is spent and nothing is stored.
      x-role: app
      parameters:
        - {$ref: "#/components/parameters/id"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, properties: {tenant: {type: string, description: Who is signed in to the app in that browser.}}}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Connected"}
        default: {$ref: "#/components/responses/Error"}
  /v1/connections:
    get:
      operationId: connections/all
      summary: List every connection that the token may see
      x-role: app
      parameters:
        - {$ref: "#/components/parameters/tenant"}
        - {name: state, in: query, schema: {enum: [ready, broken]}}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object, properties: {connections: {type: array, items: {$ref: "#/components/schemas/Connection"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/connections/{name}:
    put:
      operationId: credentials/put
      summary: Store the team's own credential
      description: The token must be bound to no tenant.
      x-role: admin
      parameters:
        - {$ref: "#/components/parameters/name"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {allOf: [{$ref: "#/components/schemas/Credential"}], properties: {tenant: {type: string, description: "A tenant, in place of the team."}}}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Connected"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: credentials/delete
      summary: Remove the team's own credential
      description: The token must be bound to no tenant.
      x-role: admin
      parameters:
        - {$ref: "#/components/parameters/name"}
        - {$ref: "#/components/parameters/tenant"}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Disconnected"}
        default: {$ref: "#/components/responses/Error"}
  /v1/connections/{name}/link:
    post:
      operationId: credentials/link
      summary: Make a link for the team's own credential
      description: The token must be bound to no tenant.
      x-role: admin
      parameters:
        - {$ref: "#/components/parameters/name"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {allOf: [{$ref: "#/components/schemas/LinkRequest"}], properties: {tenant: {type: string, description: "A tenant, in place of the team."}}}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Link"}
        default: {$ref: "#/components/responses/Error"}
  /v1/credentials:
    get:
      operationId: credentials/status
      summary: Say where each credential comes from, as `errand auth status` does
      x-role: app
      parameters:
        - {name: name, in: query, schema: {type: string}}
        - {$ref: "#/components/parameters/tenant"}
        - {name: all, in: query, schema: {type: boolean}, description: List what is stored.}
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {type: object, properties: {workspace: {type: string}, credentials: {type: array, items: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/tokens:
    post:
      operationId: tokens/create
      summary: Mint an agent's token
      description: It is never wider than its maker in tenant, tools or life, and is revoked with it. What is left out is the maker's own limit.
      x-role: app
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                tenant: {type: string, minLength: 1}
                only: {type: array, minItems: 1, maxItems: 100, items: {type: string}, description: Ids or globs of tools.}
                expires: {type: string, default: 1h, description: "A time such as 30m, 12h or 90d."}
      responses:
        "200":
          description: The token, which cannot be had again.
          content:
            application/json:
              schema:
                type: object
                properties:
                  token: {type: string}
                  id: {type: string}
                  name: {type: string}
                  role: {enum: [agent]}
                  tenant: {type: string}
                  only: {type: array, items: {type: string}}
                  maker_id: {type: string}
                  status: {enum: [active]}
                  created_at: {type: string, format: date-time}
                  expires_at: {type: string, format: date-time}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: metrics
      summary: Get the metrics of this replica, for Prometheus
      description: The token must be bound to no tenant, and have every tool.
      x-role: agent
      responses:
        "200":
          description: The answer.
          content:
            text/plain: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /openapi.yaml:
    get:
      operationId: description
      summary: Get this description
      x-role: agent
      responses:
        "200":
          description: The answer.
          content:
            application/yaml: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "A service token, or the token of `errand login`."}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 0}, description: "0, the default, is all. A list of over 50,000 rows is refused."}
    tool: {name: tool, in: query, schema: {type: string}}
    tenant: {name: tenant, in: query, schema: {type: string}}
    tenant_in_path: {name: tenant, in: path, required: true, schema: {type: string}}
    name: {name: name, in: path, required: true, schema: {type: string}, description: "A provider, or provider.library."}
    since_ms: {name: since_ms, in: query, schema: {type: integer}, description: The age of the oldest row wanted.}
    text: {name: text, in: query, schema: {type: boolean}, description: "Give {text, notes}, as printed for a person."}
  requestBodies:
    Call:
      required: true
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Call"}
        multipart/form-data:
          schema:
            description: Each other part is a file, named by the path that the arguments give it, percent-encoded.
            type: object
            required: [call]
            properties:
              call: {$ref: "#/components/schemas/Call"}
            additionalProperties: {type: string, format: binary}
  responses:
    Error:
      description: >-
        400 bad input; 401 no good token; 403 a role, tenant or rule forbids it; 404 not found; 409 an earlier call
        stands in the way, or an interrupt; 429, 502 and 504 the provider; 500 the server; 503 nothing was done this time, so try again.
        Only outcome says whether a call took effect.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
  schemas:
    Connection:
      type: object
      properties:
        tenant: {type: string}
        name: {type: string}
        state: {enum: [ready, broken]}
        problem: {type: string, description: Why it is broken.}
        mode: {type: string}
        base_url: {type: string}
        connected_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time, description: Set only if nothing renews the token.}
    Credential:
      description: The JSON of `errand auth connect --stdin`. An unknown key is refused.
      anyOf:
        - type: object
          properties:
            access_token: {type: string, format: password, description: A key or a token.}
            refresh_token: {type: string, format: password}
            expires_in: {type: number}
            client_id: {type: string}
            client_secret: {type: string, format: password, description: "With no token, it runs the client credentials flow."}
            also: {type: object, additionalProperties: {type: string, format: password}}
            base_url: {type: string, description: "The tenant's own site, which must match tenant_endpoints."}
        - {type: object, description: "The parts of a key that signs or mints, or a client certificate."}
    Connected:
      type: object
      properties:
        tenant: {type: string}
        name: {type: string}
        state: {enum: [ready, broken]}
        workspace: {type: string}
        mode: {type: string}
        origins: {type: array, items: {type: string}, description: The only places to which it is sent.}
        base_url: {type: string}
        flow: {type: string}
        expires_at: {type: string, format: date-time}
        warnings: {type: array, items: {type: string}}
    Disconnected:
      type: object
      properties:
        removed: {type: boolean}
        revoked: {type: boolean, description: The provider has ended the grant too.}
        warnings: {type: array, items: {type: string}}
    LinkRequest:
      type: object
      properties:
        return_to: {type: string, description: "The app's page, which links.return_to in tooling.json must list. The browser brings it the parameter link, or error."}
        show_code: {type: boolean, description: "In place of return_to, the last page shows the id."}
        base_url: {type: string, description: "The tenant's site, if the app knows it. Otherwise the page asks."}
        client_id: {type: string, description: For a site that has its own OAuth client.}
        client_secret: {type: string, format: password}
        scopes: {type: array, items: {type: string}}
    Link:
      type: object
      properties:
        url: {type: string}
        expires_at: {type: string, format: date-time}
    Status:
      type: object
      properties:
        status: {enum: [ok, ready, draining, no_store, no_temporal]}
    Call:
      type: object
      additionalProperties: false
      properties:
        tool: {type: string, description: "An enabled tool, workflow or saved script."}
        code: {type: string, maxLength: 262144, description: "In place of tool, a script: the body of an async JavaScript function. args is then its input."}
        only: {type: array, items: {type: string}, description: Ids or globs of the only tools that code may call.}
        resume: {type: string, description: "In place of tool, the id of a write, an approval or a run to go on with. tenant must be its own. Acknowledge the result only if a frame asks for that."}
        run_id: {type: string, description: "In place of tool, a run to resume. args may then hold the outputs that a paused step asks for."}
        args: {type: object, description: "params, body and headers, as `errand exec` takes them."}
        request_id: {type: string, maxLength: 255, description: "New for each call, and the same when it is sent again."}
        key: {type: string, description: Calls with one key take effect once.}
        workflow_id: {type: string}
        tenant: {type: string}
        jq: {type: string}
        no_validate: {type: boolean}
        again: {type: boolean, description: Send a write although the same one is unknown. An agent needs approval for it.}
        distinct_from: {type: array, items: {type: string}, description: "After possible_duplicate, the earlier calls that this one is not."}
        wait: {type: boolean, description: Wait for the decision if the call needs approval.}
        paginate: {type: boolean}
        max_pages: {type: integer}
        poll: {type: boolean, description: "If the provider answers 202, wait for the work and give its result."}
        include: {type: boolean, description: Add the reply's headers to the result.}
        confined: {type: boolean, description: "The arguments come from a model, as with `errand exec --confined`."}
        reply: {enum: [file, raw], description: Give the reply as bytes in body. raw passes a stream on as it arrives.}
        batch_id: {type: string}
        line: {type: integer, minimum: 1}
        unreadable: {type: object, additionalProperties: {type: string}, description: "By path, why a file was not uploaded."}
    LineWrite:
      type: object
      properties:
        id: {type: string, description: The call or run that was made from the line.}
        same: {type: string, description: Two requests are the same if they agree in this or in wire.}
        wire: {type: string}
    Result:
      type: object
      required: [data, request, attempts, outcome]
      properties:
        data: {}
        status_code: {type: integer}
        request: {type: object, properties: {method: {type: string}, url: {type: string}}}
        call_id: {type: string}
        attempts: {type: integer}
        outcome: {const: succeeded}
        run_id: {type: string}
        failed_steps: {type: array, items: {type: string}, description: "The steps that failed, and that the run went on from."}
        log: {type: array, items: {type: string}, description: What a script has logged.}
        replayed: {type: boolean}
        pages: {type: integer}
        more: {type: boolean, description: data is one page of a list that goes on.}
        next: {type: object, description: The args of the next page.}
        polls: {type: integer}
        location: {type: string}
        headers: {type: object, additionalProperties: {type: string}}
        body: {type: string, contentEncoding: base64, description: "A reply that is binary, long, or asked for with reply."}
        saved_to: {type: string, description: A file name for body.}
        content_type: {type: string}
        bytes: {type: integer}
        warnings: {type: array, items: {type: string}}
        _simulated: {type: boolean, description: No provider was called.}
    Error:
      type: object
      required: [error, category, retryable]
      properties:
        error: {type: string}
        category: {type: string}
        retryable: {type: boolean}
        suggested_action: {type: string}
        actions: {type: array, description: The ways on as data., items: {type: object, properties: {do: {type: string}, id: {type: string}}}}
        earlier: {type: object, description: "The call that a possible_duplicate may repeat: call_id, outcome, started_at, request and data."}
        outcome: {enum: [succeeded, failed, unknown]}
        call_id: {type: string}
        approval_id: {type: string}
        status_code: {type: integer}
        retry_after_ms: {type: integer}
        data: {}
        run_id: {type: string}
        step: {type: string, description: Where a run stopped.}
        applied_steps: {type: array, items: {type: string}, description: The steps whose writes have taken effect.}
        script_line: {type: integer, description: Where a script stopped.}
        source: {type: string, description: That line's text.}
        log: {type: array, items: {type: string}, description: What the script had logged.}
        problems: {type: array, items: {type: object, properties: {path: {type: string}, message: {type: string}}}}
        missing_files: {type: array, items: {type: string}, description: Files that the arguments name and that were not uploaded.}
        _simulated: {type: boolean, description: The server's calls reach no provider.}
        stop_batch: {type: object, description: Why no further line of this batch may be sent.}
    Frame:
      description: One line. An empty one comes every 3 s. A stream that ends with no result or error was broken.
      type: object
      properties:
        event: {type: object, properties: {type: {enum: [retry, wait]}, attempt: {type: integer}, max_retries: {type: integer}, delay_ms: {type: integer}, reason: {type: string}}}
        body: {type: string, contentEncoding: base64}
        result: {type: object}
        error: {$ref: "#/components/schemas/Error"}
        acknowledge: {type: string, description: "The id to acknowledge once the answer has reached its caller. With the header Errand-Receipts, every answer that frees a write waits for that."}
        missing_files: {type: array, items: {type: string}}
        stop_batch: {$ref: "#/components/schemas/Error"}
    Preview:
      type: object
      properties: {method: {type: string}, url: {type: string}, headers: {type: object}, body: {}, steps: {type: array, items: {type: object}, description: "A workflow's steps, or a script's writes."}, data: {description: What a script returns.}, log: {type: array, items: {type: string}}, warnings: {type: array, items: {type: string}}}
    Explanation:
      type: object
      properties: {tool: {type: string}, method: {type: string}, url: {type: string}, credential: {type: string}, rules: {type: array}, retried: {type: boolean}, why: {type: string}, execution_policy: {type: object}}
    Named:
      type: object
      required: [name]
      properties: {name: {type: string}, args: {type: object}, mode: {type: string}, only: {type: array, items: {type: string}}, files: {type: string}}
    Answer:
      type: object
      properties: {note: {type: string}, if_status: {enum: [pending, approved], description: Refuse unless it still has this status.}}
    Write:
      type: object
      properties: {call_id: {type: string}, outcome: {enum: [succeeded, failed, unknown, running]}, tenant: {type: string}, tool: {type: string}, pending: {type: boolean}, started_at: {type: string, format: date-time}, data: {}, request: {$ref: "#/components/schemas/Preview"}, reply: {type: object}, kept_note: {type: string}, requested_by: {type: string}, settled_by_name: {type: string}}
    Approval:
      type: object
      properties: {id: {type: string}, status: {type: string}, tenant: {type: string}, tool: {type: string}, policy_id: {type: string}, message: {type: string}, request: {$ref: "#/components/schemas/Preview"}, requested_by: {type: string}, run_id: {type: string}, decided_by: {type: string}}
    Attempt:
      type: object
      properties: {id: {type: string}, call_id: {type: string}, tool: {type: string}, attempt: {type: integer}, host: {type: string}, method: {type: string}, status: {type: integer}, sent: {type: boolean}, duration_ms: {type: integer}, timestamp: {type: string, format: date-time}}
