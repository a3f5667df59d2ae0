package io.annals.connectors.formats.registry;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.google.protobuf.DescriptorProtos.DescriptorProto;
import com.google.protobuf.DescriptorProtos.EnumDescriptorProto;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.DescriptorValidationException;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.squareup.wire.Syntax;
import com.squareup.wire.schema.Field;
import com.squareup.wire.schema.Location;
import com.squareup.wire.schema.internal.parser.EnumElement;
import com.squareup.wire.schema.internal.parser.FieldElement;
import com.squareup.wire.schema.internal.parser.MessageElement;
import com.squareup.wire.schema.internal.parser.OneOfElement;
import com.squareup.wire.schema.internal.parser.ProtoFileElement;
import com.squareup.wire.schema.internal.parser.ProtoParser;
import com.squareup.wire.schema.internal.parser.TypeElement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.function.Uncheck;

/** Turns the text of .proto files into descriptors. Options and extensions are left out, and so need no imports. */
final class ProtoFiles {
    private static final Pattern MAP = Pattern.compile("map<\\s*(\\S+?)\\s*,\\s*(\\S+?)\\s*>");
    private static final Pattern SCALAR = Pattern.compile("double|float|bool|string|bytes|([su]?int|s?fixed)(32|64)");

    /** Registries take these imports as known. Google's libraries hold their texts. */
    private static final Pattern WELL_KNOWN = Pattern.compile("google/(protobuf|type)/(?!descriptor)\\w+\\.proto");

    private final Map<String, String> texts = new HashMap<>(
            Map.of(
                    "confluent/type/decimal.proto",
                    "syntax = 'proto3'; package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }"));
    private final Map<String, FileDescriptor> built = new HashMap<>();

    private ProtoFiles() {}

    static FileDescriptor parse(SchemaRegistry.Texts schema) {
        ProtoFiles files = new ProtoFiles();
        schema.references().forEach(reference -> files.texts.put(reference.name(), reference.text()));
        return files.build("(schema)", schema.text());
    }

    private FileDescriptor build(String name, String text) {
        ProtoFileElement parsed = ProtoParser.Companion.parse(Location.get(name), text);
        boolean proto3 = parsed.getSyntax() == Syntax.PROTO_3;
        FileDescriptorProto.Builder file = FileDescriptorProto.newBuilder()
                .setName(name)
                .setPackage(requireNonNullElse(parsed.getPackageName(), ""))
                .setSyntax(proto3 ? "proto3" : "proto2");
        List<FileDescriptor> imports = new ArrayList<>();
        Stream.concat(parsed.getImports().stream(), parsed.getPublicImports().stream())
                .flatMap(path -> imported(path).stream())
                .forEach(other -> {
                    file.addDependency(other.getName()).addPublicDependency(imports.size());
                    imports.add(other);
                });
        for (TypeElement type : parsed.getTypes()) {
            if (type instanceof MessageElement message) {
                file.addMessageType(message(message, proto3));
            } else {
                file.addEnumType(enumeration((EnumElement) type));
            }
        }
        try {
            return FileDescriptor.buildFrom(file.build(), imports.toArray(FileDescriptor[]::new));
        } catch (DescriptorValidationException e) {
            throw new IllegalArgumentException(e);
        }
    }

    /** A file's text is removed before the file is built, so files that import each other do not recurse for ever. */
    private Optional<FileDescriptor> imported(String path) {
        if (!built.containsKey(path)) {
            Optional.ofNullable(texts.remove(path))
                    .filter(any -> !path.endsWith("/descriptor.proto"))
                    .or(() -> wellKnown(path))
                    .ifPresent(text -> built.put(path, build(path, text)));
        }
        return Optional.ofNullable(built.get(path));
    }

    private static Optional<String> wellKnown(String path) {
        return Optional.of(path)
                .filter(WELL_KNOWN.asMatchPredicate())
                .map(ProtoFiles.class.getClassLoader()::getResource)
                .map(file -> Uncheck.get(() -> IOUtils.toString(file, UTF_8)));
    }

    private static DescriptorProto message(MessageElement given, boolean proto3) {
        DescriptorProto.Builder message = DescriptorProto.newBuilder().setName(given.getName());
        Predicate<OneOfElement> hasGroup = choice -> !choice.getGroups().isEmpty();
        if (!given.getGroups().isEmpty() || given.getOneOfs().stream().anyMatch(hasGroup)) {
            throw new IllegalArgumentException(given.getName() + " has a group, which Annals does not read");
        } else if (given.getOptions().stream()
                .anyMatch(option -> option.getName().equals("map_entry")
                        && option.getValue().equals("true"))) {
            message.getOptionsBuilder().setMapEntry(true);
        }
        // Records name a nested message by its index, so declared messages come before those made for maps.
        for (TypeElement type : given.getNestedTypes()) {
            if (type instanceof MessageElement inner) {
                message.addNestedType(message(inner, proto3));
            } else {
                message.addEnumType(enumeration((EnumElement) type));
            }
        }
        for (OneOfElement choice : given.getOneOfs()) {
            choice.getFields()
                    .forEach(field -> message.addField(field(field.getName(), field.getTag(), field.getType())
                            .setOneofIndex(message.getOneofDeclCount())));
            message.addOneofDeclBuilder().setName(choice.getName());
        }
        given.getFields().forEach(field -> add(field, message, proto3));
        return message.build();
    }

    private static void add(FieldElement given, DescriptorProto.Builder message, boolean proto3) {
        Matcher map = MAP.matcher(given.getType());
        String type = map.matches() ? "MapEntry_" + given.getTag() : given.getType();
        FieldDescriptorProto.Builder field = field(given.getName(), given.getTag(), type);
        if (map.matches()) {
            message.addNestedTypeBuilder()
                    .setName(type)
                    .addField(field("key", 1, map.group(1)))
                    .addField(field("value", 2, map.group(2)))
                    .getOptionsBuilder()
                    .setMapEntry(true);
        }
        if (map.matches() || given.getLabel() == Field.Label.REPEATED) {
            field.setLabel(FieldDescriptorProto.Label.LABEL_REPEATED);
        } else if (proto3 && given.getLabel() == Field.Label.OPTIONAL) {
            field.setProto3Optional(true).setOneofIndex(message.getOneofDeclCount());
            message.addOneofDeclBuilder().setName("optional_" + given.getTag() + "_" + given.getName());
        }
        message.addField(field);
    }

    private static FieldDescriptorProto.Builder field(String name, int number, String type) {
        FieldDescriptorProto.Builder field = FieldDescriptorProto.newBuilder()
                .setName(name)
                .setNumber(number)
                .setLabel(FieldDescriptorProto.Label.LABEL_OPTIONAL);
        return SCALAR.matcher(type).matches()
                ? field.setType(FieldDescriptorProto.Type.valueOf("TYPE_" + type.toUpperCase(Locale.ROOT)))
                : field.setTypeName(type);
    }

    private static EnumDescriptorProto enumeration(EnumElement given) {
        EnumDescriptorProto.Builder values = EnumDescriptorProto.newBuilder().setName(given.getName());
        given.getConstants()
                .forEach(constant ->
                        values.addValueBuilder().setName(constant.getName()).setNumber(constant.getTag()));
        return values.build();
    }
}
