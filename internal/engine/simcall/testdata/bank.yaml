openapi: 3.1.0
info: {title: Bank, version: "1"}
paths:
  /users:
    post:
      operationId: join
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {type: object, properties: {name: {type: string}, pin: {type: string, format: password}}}
  /files:
    post:
      operationId: upload
      requestBody:
        content:
          multipart/form-data:
            schema: {type: object, properties: {file: {type: string, format: binary}, note: {type: string}}}
  /large:
    get: {operationId: large}
  /jobs:
    post: {operationId: start}
  /entries:
    get:
      operationId: entries
      parameters: [{name: page, in: query, schema: {type: integer}}]
  /payments:
    get:
      operationId: payments
      parameters: [{name: since, in: query, schema: {type: string}}]
    post:
      operationId: pay
      requestBody: {content: {application/json: {schema: {type: object}}}}
