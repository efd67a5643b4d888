package vmrace;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The workload's classes and methods. Each method answers STAMP plus its version. */
final class Code {
    private static final int STAMP = 0x7e570000;
    private static final Map<String, List<Class<?>>> CLASSES = new HashMap<>();
    private static final Map<Class<?>, Integer> VERSIONS = new HashMap<>();
    static final Map<String, Method> METHODS = new HashMap<>();

    /** A handle, and the name of the method that it was made for. */
    record Handle(String name, MethodHandle target) {}

    static void addClass(String name, String javaName) throws Exception {
        Class<?> type = Class.forName("workload." + javaName);
        CLASSES.putIfAbsent(name, new ArrayList<>());
        CLASSES.get(name).add(type);
        VERSIONS.put(type, 1);
    }

    static void addMethod(String name, String holder, String javaName) throws Throwable {
        METHODS.put(name, Class.forName("workload." + holder).getMethod(javaName, Actor.class));
        Vm.compileIfNeeded(name);
    }

    /** Without an actor, a method returns at once. */
    static int run(String name, Actor me) throws Throwable {
        Method method = METHODS.get(name);
        return Workload.call(method.getDeclaringClass().getName() + "." + method.getName(), me);
    }

    static void call(Actor me, String name) throws Throwable {
        Vm.compileIfNeeded(name);
        int stamp = run(name, me);
        if (Vm.REPORTS_RETURNS) report(name, stamp);
    }

    static void report(String name, int stamp) {
        Conductor.current.saw(name + " runs version " + (stamp - STAMP));
    }

    static Handle resolve(String name) throws Exception {
        return new Handle(name, MethodHandles.lookup().unreflect(METHODS.get(name)));
    }

    static void invoke(Handle handle) throws Throwable {
        int stamp = Vm.invoke(handle);
        report(handle.name, stamp);
        Class<?> holder = METHODS.get(handle.name).getDeclaringClass();
        if (stamp == STAMP + VERSIONS.get(holder)) Vm.compileIfNeeded(handle.name);
    }

    static synchronized void redefine(String name) throws Exception {
        for (Class<?> type : CLASSES.get(name)) {
            VERSIONS.put(type, VERSIONS.get(type) + 1);
            reload(type);
        }
    }

    /** Redefines a class as its current version, which is its file with the stamp patched. */
    static void reload(Class<?> type) throws Exception {
        byte[] file = type.getResourceAsStream(type.getSimpleName() + ".class").readAllBytes();
        ByteBuffer bytes = ByteBuffer.wrap(file);
        int at = 0;
        while (bytes.getInt(at) != STAMP + 1) at++;
        bytes.putInt(at, STAMP + VERSIONS.get(type));
        Agent.redefine(type, file);
    }
}
