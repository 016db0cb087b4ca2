- name: water
  description: Water one bed.
  parameters:
    type: object
    properties:
      bed: {type: integer, description: The bed's number.}
      litres: {type: number}
    required: [bed, litres]
- name: read_sensor
  description: Read one of the greenhouse's sensors.
  parameters:
    type: object
    properties:
      kind: {type: string, enum: [temperature, humidity, light]}
    required: [kind]
- name: set_vents
  description: Open or close the roof vents.
  parameters:
    type: object
    properties:
      open: {type: boolean}
    required: [open]
