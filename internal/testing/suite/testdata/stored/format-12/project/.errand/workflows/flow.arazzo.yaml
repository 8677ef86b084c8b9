arazzo: 1.1.0
info: {title: Flow, version: '1'}
sourceDescriptions: [{name: shop, url: shop.yaml}]
workflows:
- workflowId: buy
  inputs: {properties: {item: {type: string}, amount: {}}}
  steps:
  - stepId: order
    operationId: orders/create
    requestBody: {payload: {item: $inputs.item}}
    successCriteria: [{condition: $statusCode == 201}]
    outputs: {id: '$response.body#/id'}
  - stepId: pay
    operationId: payments/create
    requestBody: {payload: {item: 'order {$steps.order.outputs.id}', amount: $inputs.amount}}
    outputs: {id: '$response.body#/id'}
  - stepId: check
    operationId: orders/get
    parameters: [{name: id, in: path, value: $steps.order.outputs.id}]
    outputs: {item: '$response.body#/item'}
  outputs: {order: $steps.order.outputs.id, payment: $steps.pay.outputs.id, item: $steps.check.outputs.item}
