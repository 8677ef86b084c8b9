openapi: 3.0.3
info: {title: Awkward, version: "1"}
servers: [{url: "http://127.0.0.1:9"}]
paths:
  /repos/{owner}/issues:
    parameters:
      - {name: owner, in: path, required: true, schema: {type: string}}
    get:
      operationId: issues/list
      summary: "*/ export const escaped = 1; /* \"\"\" @ts-nocheck\nescaped = 1\u2028escaped = 1 # type: ignore \u202e\\"
      parameters:
        - {name: state, in: query, schema: {type: string, enum: [open, closed]}}
        - {name: X-Trace, in: header, schema: {type: string}}
      responses:
        "200":
          description: ""
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/issue"}}}}
    post:
      operationId: issues/create
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/issue"}}}
      responses:
        "201": {description: "", content: {application/json: {schema: {$ref: "#/components/schemas/issue"}}}}
        "204": {description: ""}
  /pets:
    post:
      operationId: pets/create
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}
      responses:
        "200": {description: "", content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
  /names:
    post:
      operationId: class/import
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/1 Errand"}}}
      responses:
        "200": {description: "", content: {application/json: {schema: {$ref: "#/components/schemas/json"}}}}
  /files:
    post:
      operationId: files/upload
      requestBody:
        content:
          multipart/form-data:
            schema: {type: object, required: [scan], properties: {scan: {type: string, format: binary}}}
      responses:
        "200": {description: "", content: {text/plain: {}}}
components:
  schemas:
    issue:
      type: object
      required: [id, title, password]
      properties:
        id: {type: integer, readOnly: true}
        title: {type: string, description: "type: ignore"}
        password: {type: string, writeOnly: true}
        weight: {type: number}
        assignee: {type: string, nullable: true}
        parent: {nullable: true, allOf: [{$ref: "#/components/schemas/issue"}]}
        children: {type: array, items: {$ref: "#/components/schemas/issue"}}
        labels: {type: object, additionalProperties: {type: string}}
    Pet:
      type: object
      required: [name]
      properties: {name: {type: string}}
      discriminator: {propertyName: kind}
      oneOf: [{$ref: "#/components/schemas/Cat"}, {$ref: "#/components/schemas/Dog"}]
    Cat:
      allOf:
        - $ref: "#/components/schemas/Pet"
        - {required: [kind, lives], properties: {kind: {enum: [cat]}, lives: {type: integer}}}
    Dog:
      allOf:
        - $ref: "#/components/schemas/Pet"
        - {required: [kind], properties: {kind: {enum: [dog]}, barks: {type: boolean}}}
    1 Errand:
      type: object
      properties:
        class: {type: string}
        constructor: {type: string}
        __proto__: {type: string}
        "": {type: integer}
        "+1": {type: object, properties: {a: {type: integer}}}
        "-1": {type: object, properties: {a: {type: string}}}
        "größe \"x\"\n": {type: boolean}
        quote: {enum: ["a\"b\\", "${x}\n\a", "😀\u2028", 3, true, 1.5, null]}
        open: {type: object, properties: {a: {type: integer}}, additionalProperties: true}
    json:
      oneOf:
        - {type: string}
        - {type: array, items: {$ref: "#/components/schemas/json"}}
        - {type: object, additionalProperties: {$ref: "#/components/schemas/json"}}
