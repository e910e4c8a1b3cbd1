// The CPU engine has no profile to give. CUPTI would ask for the driver's private tables, so the
// calls with which a profiler such as PyTorch's starts it fail here, as they do with no driver.

enum { CUPTI_ERROR_NOT_INITIALIZED = 15 };

static int is_not_initialized(void)
{
    return CUPTI_ERROR_NOT_INITIALIZED;
}

#define FAILS(name) \
    __attribute__((alias("is_not_initialized"), visibility("default"))) int name(void)

FAILS(cuptiActivityDisable);
FAILS(cuptiActivityEnable);
FAILS(cuptiActivityEnableCudaEventDeviceTimestamps);
FAILS(cuptiActivityEnableDriverApi);
FAILS(cuptiActivityEnableRuntimeApi);
FAILS(cuptiActivityFlushAll);
FAILS(cuptiActivityPopExternalCorrelationId);
FAILS(cuptiActivityPushExternalCorrelationId);
FAILS(cuptiActivityRegisterCallbacks);
FAILS(cuptiActivityRegisterTimestampCallback);
FAILS(cuptiActivitySetAttribute);
FAILS(cuptiEnableCallback);
FAILS(cuptiEnableDomain);
FAILS(cuptiFinalize);
FAILS(cuptiGetCallbackName);
FAILS(cuptiGetVersion);
FAILS(cuptiSubscribe);
FAILS(cuptiUnsubscribe);

__attribute__((visibility("default"))) int cuptiGetResultString(int result, const char **text);

int cuptiGetResultString(int result, const char **text)
{
    *text = result ? "CUPTI_ERROR_NOT_INITIALIZED" : "CUPTI_SUCCESS";
    return 0;
}
