package jdk.test.whitebox;

import java.lang.reflect.Executable;
import jdk.internal.vm.annotation.Stable;

/** The few natives of HotSpot's testing interface that the program needs. Product builds have them. */
public final class WhiteBox {
    /** The JIT takes a stable field's value for a constant. Only a boot class can have one. */
    @Stable public static Object embedded;

    static {
        registerNatives();
    }

    private static native void registerNatives();
    public native boolean enqueueMethodForCompilation0(Executable method, int level, int bci);
    public native boolean isMethodCompiled0(Executable method, boolean isOsr);
    public native Object[] getNMethod0(Executable method, boolean isOsr);
    public native void youngGC();
    public native void concurrentGCAcquireControl0();
    public native void concurrentGCReleaseControl0();
    public native boolean concurrentGCRunTo0(String breakpoint);
    public native void concurrentGCRunToIdle0();
}
