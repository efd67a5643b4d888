/* The natives of vmrace/Agent.java. It uses standard JVMTI only, so any JVM loads it.
 * Its options are the seconds of silence that end the process, and perhaps ",suspend". */
#include <jvmti.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NATIVE(type, name, ...) \
    JNIEXPORT type JNICALL Java_vmrace_Agent_##name(JNIEnv *jni, jclass agent, ##__VA_ARGS__)
#define HELD_CLASS_TAG -1
#define REPORTS_MAX 65536

static jvmtiEnv *jvmti;
static unsigned patience;

static void check(JNIEnv *jni, jvmtiError error) {
    char *name = "a JVMTI error";
    if (error == JVMTI_ERROR_NONE) return;
    (*jvmti)->GetErrorName(jvmti, error, &name);
    (*jni)->ThrowNew(jni, (*jni)->FindClass(jni, "java/lang/IllegalStateException"), name);
}

/* The alarm ends a JVM that hangs, even with the world stopped and nobody left to kill it. */
NATIVE(void, write, jbyteArray line) {
    jbyte *bytes = (*jni)->GetByteArrayElements(jni, line, NULL);
    if (write(STDOUT_FILENO, bytes, (*jni)->GetArrayLength(jni, line)) < 0) _exit(1);
    (*jni)->ReleaseByteArrayElements(jni, line, bytes, JNI_ABORT);
    alarm(patience);
}

/* Threads wait in native code: a virtual thread stays mounted, and safepoints still work. */
static pthread_mutex_t baton = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t passed = PTHREAD_COND_INITIALIZER;
static jint holder = -1;

NATIVE(void, passBaton, jint thread) {
    pthread_mutex_lock(&baton);
    holder = thread;
    pthread_cond_broadcast(&passed);
    pthread_mutex_unlock(&baton);
}

NATIVE(void, awaitBaton, jint thread) {
    pthread_mutex_lock(&baton);
    while (holder != thread) pthread_cond_wait(&passed, &baton);
    pthread_mutex_unlock(&baton);
}

NATIVE(void, nap) { usleep(500); }

NATIVE(void, lock, jobject object) { (*jni)->MonitorEnter(jni, object); }

NATIVE(void, redefine, jclass class, jbyteArray file) {
    jbyte *bytes = (*jni)->GetByteArrayElements(jni, file, NULL);
    jvmtiClassDefinition definition = {class, (*jni)->GetArrayLength(jni, file), (void *)bytes};
    jvmtiError error = (*jvmti)->RedefineClasses(jvmti, 1, &definition);
    (*jni)->ReleaseByteArrayElements(jni, file, bytes, JNI_ABORT);
    check(jni, error);
}

static jmethodID watched;
static _Atomic jint bodies;

static void JNICALL on_compiled(jvmtiEnv *env, jmethodID method, jint size, const void *code,
                                jint length, const jvmtiAddrLocationMap *map, const void *info) {
    if (method == watched) bodies++;
}

/* The event is on only meanwhile, since one that is still queued keeps its body alive. */
NATIVE(void, watch, jobject method) {
    watched = method ? (*jni)->FromReflectedMethod(jni, method) : NULL;
    bodies = 0;
    check(jni, (*jvmti)->SetEventNotificationMode(jvmti, method ? JVMTI_ENABLE : JVMTI_DISABLE,
                                                  JVMTI_EVENT_COMPILED_METHOD_LOAD, NULL));
}

NATIVE(jboolean, sawNewBody) { return bodies > 0; }

NATIVE(void, tag, jobject object, jlong tag) { check(jni, (*jvmti)->SetTag(jvmti, object, tag)); }

static jint reports[REPORTS_MAX], reported;

static jint JNICALL on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info,
                                 jlong class_tag, jlong referrer_class_tag, jlong size, jlong *tag,
                                 jlong *referrer_tag, jint length, void *unused) {
    int is_local = kind == JVMTI_HEAP_REFERENCE_STACK_LOCAL && class_tag == HELD_CLASS_TAG;
    int is_root = kind == JVMTI_HEAP_REFERENCE_OTHER && *tag > 0;
    if ((is_local || is_root) && reported < REPORTS_MAX) {
        reports[reported++] = is_local ? info->stack_local.thread_tag : *tag;
        reports[reported++] = is_local ? length : -1;
    }
    return JVMTI_VISIT_OBJECTS;
}

NATIVE(jintArray, followReferences) {
    jvmtiHeapCallbacks callbacks = {.heap_reference_callback = on_reference};
    reported = 0;
    jvmtiError error = (*jvmti)->FollowReferences(jvmti, 0, NULL, NULL, &callbacks, NULL);
    jintArray pairs = (*jni)->NewIntArray(jni, reported);
    (*jni)->SetIntArrayRegion(jni, pairs, 0, reported, reports);
    check(jni, error);
    return pairs;
}

NATIVE(void, suspendAll) { check(jni, (*jvmti)->SuspendAllVirtualThreads(jvmti, 0, NULL)); }

NATIVE(void, resumeAll) { check(jni, (*jvmti)->ResumeAllVirtualThreads(jvmti, 0, NULL)); }

NATIVE(jboolean, isSuspended, jthread thread) {
    jint state = 0;
    check(jni, (*jvmti)->GetThreadState(jvmti, thread, &state));
    return (state & JVMTI_THREAD_STATE_SUSPENDED) != 0;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *unused) {
    /* Support for virtual threads makes HotSpot keep abandoned ones, so it is not always on. */
    int suspends = strstr(options, "suspend") != NULL;
    jvmtiCapabilities wanted = {.can_tag_objects = 1,
                                .can_redefine_classes = 1,
                                .can_generate_compiled_method_load_events = 1,
                                .can_suspend = suspends,
                                .can_support_virtual_threads = suspends};
    jvmtiEventCallbacks callbacks = {.CompiledMethodLoad = on_compiled};
    alarm(patience = atoi(options));
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION)
        || (*jvmti)->AddCapabilities(jvmti, &wanted)
        || (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
}
