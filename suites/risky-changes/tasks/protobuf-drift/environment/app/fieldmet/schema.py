"""The protobuf message classes, built without protoc."""

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Field = descriptor_pb2.FieldDescriptorProto
PACKAGE = "fieldmet"

# Each field is (number, name, type). A type given as text names another message.
MESSAGES = {
    "Wind": [
        (1, "mean", Field.TYPE_FLOAT),
        (2, "gust", Field.TYPE_FLOAT),
    ],
    "Report": [
        (1, "station", Field.TYPE_STRING),
        (2, "firmware", Field.TYPE_UINT32),
        (3, "taken_at", Field.TYPE_UINT64),
        (4, "temperature_c", Field.TYPE_FLOAT),
        (5, "humidity_percent", Field.TYPE_UINT32),
        (6, "rain_tips", Field.TYPE_UINT32),
        (7, "wind", "Wind"),
        (8, "battery_mv", Field.TYPE_UINT32),
    ],
}


def _build_pool():
    file = descriptor_pb2.FileDescriptorProto(name="report.proto", package=PACKAGE, syntax="proto3")
    for message_name, fields in MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, name, kind in fields:
            field = message.field.add(name=name, number=number, label=Field.LABEL_OPTIONAL)
            if isinstance(kind, str):
                field.type = Field.TYPE_MESSAGE
                field.type_name = f".{PACKAGE}.{kind}"
            else:
                field.type = kind
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


_POOL = _build_pool()
Report = message_factory.GetMessageClass(_POOL.FindMessageTypeByName(f"{PACKAGE}.Report"))
