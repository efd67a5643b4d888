/* JVMTI agent and JNI natives of Suspension.java. Standard JVMTI only. */
#include <jvmti.h>
#include <string.h>
static jvmtiEnv *ti;

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *o, void *r) {
    jvmtiCapabilities c = {.can_suspend = 1, .can_support_virtual_threads = 1};
    if ((*vm)->GetEnv(vm, (void **)&ti, JVMTI_VERSION)) return JNI_ERR;
    return (*ti)->AddCapabilities(ti, &c);
}

JNIEXPORT jint JNICALL Java_Suspension_suspend(JNIEnv *j, jclass k, jthread t) {
    return t ? (*ti)->SuspendThread(ti, t) : (*ti)->SuspendAllVirtualThreads(ti, 0, NULL);
}

JNIEXPORT jint JNICALL Java_Suspension_resume(JNIEnv *j, jclass k, jthread t) {
    return t ? (*ti)->ResumeThread(ti, t) : (*ti)->ResumeAllVirtualThreads(ti, 0, NULL);
}

JNIEXPORT jboolean JNICALL Java_Suspension_isSuspended(JNIEnv *j, jclass k, jthread t) {
    jint state = 0;
    (*ti)->GetThreadState(ti, t, &state);
    return (state & JVMTI_THREAD_STATE_SUSPENDED) != 0;
}

/* Whether GetStackTrace reports a frame that only a carrier has. */
JNIEXPORT jboolean JNICALL Java_Suspension_hasCarrierFrame(JNIEnv *j, jclass k, jthread t) {
    jvmtiFrameInfo frames[64];
    jint count = 0, found = 0;
    (*ti)->GetStackTrace(ti, t, 0, 64, frames, &count);
    for (int i = 0; i < count; i++) {
        char *name;
        if ((*ti)->GetMethodName(ti, frames[i].method, &name, NULL, NULL)) continue;
        found |= !strcmp(name, "runWorker");
        (*ti)->Deallocate(ti, (void *)name);
    }
    return found;
}
