package vmrace;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.List;

/** What OpenJ9 does in a way of its own. */
public final class Vm {
    /** A frame in the model has no version. */
    static final boolean REPORTS_RETURNS = false;
    private static final boolean IS_COMPILING = System.getProperty("java.vm.info").contains("JIT enabled");

    /** What a workload's constructor stamps. */
    public static class Stamped {
        public int stamp;
    }

    static void identify(Actor actor, Thread thread) {
        actor.thread = thread;
    }

    /**
     * The options make a call compile. It comes from compiled code, since a body turns faint only if
     * a call runs into it; the second call points that caller at the new body.
     */
    static void compileIfNeeded(String name) throws Throwable {
        Code.run(name, null);
        Code.run(name, null);
    }

    /** Nothing asks OpenJ9 for a compilation, but a redefinition that changes nothing causes one. */
    static void recompile(String name) throws Throwable {
        if (IS_COMPILING) Code.reload(Code.METHODS.get(name).getDeclaringClass());
        compileIfNeeded(name);
    }

    static int invoke(Code.Handle handle) throws Throwable {
        if (isCopy(handle)) return ((Stamped) handle.target().invokeExact()).stamp;
        compileIfNeeded(handle.name());
        return (int) handle.target().invokeExact((Actor) null);
    }

    private static boolean isCopy(Code.Handle handle) {
        return handle.target().type().returnType() != int.class;
    }

    /** The class library clones the MemberName of every constructor that it makes a handle for. */
    static Code.Handle copy(Code.Handle original) throws Exception {
        if (isCopy(original)) return original;
        Class<?> holder = Code.METHODS.get(original.name()).getDeclaringClass();
        MethodHandle create = MethodHandles.lookup().findConstructor(holder, MethodType.methodType(void.class));
        return new Code.Handle(original.name(), create.asType(MethodType.methodType(Stamped.class)));
    }

    static void suspendAll() {
        List<Actor> started = new ArrayList<>();
        for (Actor actor : Conductor.current.actors) {
            if (actor.isVirtual && actor.step != null) started.add(actor);
        }
        Agent.suspendAll();
        for (Actor actor : started) {
            if (!Agent.isSuspended(actor.thread) && !actor.step.syntax().equals("end")) {
                Conductor.finish("broken: " + actor.name + " is not suspended after SuspendAllVirtualThreads");
            }
        }
    }
}
