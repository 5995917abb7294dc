package example;

import java.io.IOException;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.springframework.asm.ClassReader;
import org.springframework.asm.ClassVisitor;
import org.springframework.asm.Handle;
import org.springframework.asm.MethodVisitor;
import org.springframework.asm.SpringAsmInfo;
import org.springframework.asm.Type;

/** Lists what the classes in a directory use but the class path lacks. The JVM would notice only when that line runs. */
public class LinkageCheck {
    private static final Set<String> PROBLEMS = new TreeSet<>();

    public static void main(String[] args) throws IOException {
        try (Stream<Path> files = Files.walk(Path.of(args[0]))) {
            for (Path file : files.filter(path -> path.toString().endsWith(".class")).toList()) {
                check(new ClassReader(Files.readAllBytes(file)));
            }
        }
        PROBLEMS.forEach(System.out::println);
    }

    private static void check(ClassReader reader) {
        String user = reader.getClassName();
        try {
            Class<?> type = load(user);
            Arrays.stream(type.getMethods())
                    .filter(method -> Modifier.isAbstract(method.getModifiers() & ~type.getModifiers()))
                    .forEach(method -> PROBLEMS.add(user + " does not implement " + method));
        } catch (ClassNotFoundException | LinkageError missing) {
            PROBLEMS.add(user + " needs " + missing.getMessage());
        }
        reader.accept(
                new ClassVisitor(SpringAsmInfo.ASM_VERSION) {
                    @Override
                    public MethodVisitor visitMethod(int access, String name, String type, String generic, String[] thrown) {
                        return new Uses(user);
                    }
                },
                ClassReader.SKIP_DEBUG);
    }

    private static Class<?> load(String name) throws ClassNotFoundException {
        return Class.forName(name.replace('/', '.'), false, ClassLoader.getSystemClassLoader());
    }

    /** A member is written as its name and descriptor, so a changed parameter or return type counts as missing. */
    private static Stream<String> membersOf(Class<?> type) {
        Stream<String> declared = Stream.of(
                        Arrays.stream(type.getDeclaredMethods()).map(m -> m.getName() + Type.getMethodDescriptor(m)),
                        Arrays.stream(type.getDeclaredConstructors()).map(c -> "<init>" + Type.getConstructorDescriptor(c)),
                        Arrays.stream(type.getDeclaredFields()).map(f -> f.getName() + Type.getDescriptor(f.getType())))
                .flatMap(members -> members);
        Stream<String> inherited = Stream.concat(Stream.ofNullable(type.getSuperclass()), Arrays.stream(type.getInterfaces()))
                .flatMap(LinkageCheck::membersOf)
                .filter(member -> !member.startsWith("<init>"));
        return Stream.concat(declared, inherited);
    }

    private static final class Uses extends MethodVisitor {
        private final String user;

        Uses(String user) {
            super(SpringAsmInfo.ASM_VERSION);
            this.user = user;
        }

        @Override
        public void visitMethodInsn(int opcode, String owner, String name, String descriptor, boolean isInterface) {
            require(owner, name + descriptor);
        }

        @Override
        public void visitFieldInsn(int opcode, String owner, String name, String descriptor) {
            require(owner, name + descriptor);
        }

        @Override
        public void visitInvokeDynamicInsn(String name, String descriptor, Handle bootstrap, Object... arguments) {
            for (Object argument : arguments) {
                if (argument instanceof Handle target) {
                    require(target.getOwner(), target.getName() + target.getDesc());
                }
            }
        }

        private void require(String owner, String member) {
            if (owner.matches("(\\[|java/|dev/ratelimit/core/).*")) {
                return;
            }
            try {
                if (membersOf(load(owner)).noneMatch(member::equals)) {
                    PROBLEMS.add(user + " needs " + owner + "." + member);
                }
            } catch (ClassNotFoundException | LinkageError missing) {
                PROBLEMS.add(user + " needs " + missing.getMessage());
            }
        }
    }
}
