package vmrace;

import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;

/** The natives of agent.c. */
final class Agent {
    /** Prints a line in one piece, so that it keeps its place among the JVM's own. */
    static void say(String line) {
        write((line + "\n").getBytes(StandardCharsets.UTF_8));
    }

    private static native void write(byte[] line);
    static native void passBaton(int thread);
    static native void awaitBaton(int thread);
    /** Thread.sleep would unmount a virtual thread. */
    static native void nap();
    static native void lock(Object object);
    static native void redefine(Class<?> type, byte[] file);
    /** Starts to look out for a new compiled body of a method. Null stops that. */
    static native void watch(Method method);
    static native boolean sawNewBody();
    static native void tag(Object object, long tag);
    /** Pairs of a thread's tag and the number of the object in its local, or -1 if it is a root. */
    static native int[] followReferences();
    static native void suspendAll();
    static native void resumeAll();
    static native boolean isSuspended(Thread thread);
}
