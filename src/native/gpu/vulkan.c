// Runs the kernels on the best Vulkan device that has what they need. Follows mirrors.c.
#define VK_NO_PROTOTYPES
#if !__has_include(<vulkan/vulkan.h>)
#error "--target vulkan needs Vulkan's headers; on Debian: apt-get install libvulkan-dev"
#endif
#include <vulkan/vulkan.h>

#define VULKAN_FUNCTIONS(F) \
  F(vkCreateInstance) F(vkEnumeratePhysicalDevices) F(vkGetPhysicalDeviceProperties2) F(vkGetPhysicalDeviceFeatures2) \
  F(vkGetPhysicalDeviceQueueFamilyProperties) F(vkGetPhysicalDeviceMemoryProperties) F(vkCreateDevice) F(vkGetDeviceQueue) \
  F(vkCreateShaderModule) F(vkCreateCommandPool) F(vkAllocateCommandBuffers) F(vkCreateBuffer) F(vkDestroyBuffer) \
  F(vkGetBufferMemoryRequirements) F(vkAllocateMemory) F(vkFreeMemory) F(vkBindBufferMemory) F(vkMapMemory) \
  F(vkCreateDescriptorSetLayout) F(vkCreatePipelineLayout) F(vkCreateComputePipelines) F(vkCreateDescriptorPool) \
  F(vkAllocateDescriptorSets) F(vkUpdateDescriptorSets) F(vkBeginCommandBuffer) F(vkCmdBindPipeline) \
  F(vkCmdBindDescriptorSets) F(vkCmdDispatch) F(vkCmdPipelineBarrier) F(vkEndCommandBuffer) F(vkQueueSubmit) F(vkQueueWaitIdle)

#define DECLARE(name) static PFN_##name name;
VULKAN_FUNCTIONS(DECLARE)

typedef struct {
  VkPhysicalDevice handle;
  uint32_t queue_family;
  VkPhysicalDeviceProperties2 properties;
  VkPhysicalDeviceVulkan12Properties floats;
  VkPhysicalDeviceFeatures2 features;
  VkPhysicalDeviceVulkan11Features features_11;
  VkPhysicalDeviceVulkan12Features features_12;
} Physical;

typedef struct { VkPipeline pipeline; VkPipelineLayout layout; VkDescriptorSet set; Mirror words; } Pipeline;

static Physical physical;
static VkDevice device;
static VkQueue queue;
static VkShaderModule shader;
static VkCommandBuffer commands;
static Pipeline pipelines[KERNELS];

// By SPIR-V's number for it.
static bool has_capability(uint32_t capability) {
  const VkPhysicalDeviceFeatures *features = &physical.features.features;
  const VkPhysicalDeviceVulkan12Properties *floats = &physical.floats;
  switch (capability) {
  case 9: return physical.features_12.shaderFloat16 && floats->shaderSignedZeroInfNanPreserveFloat16 && floats->shaderRoundingModeRTEFloat16;
  case 10: return features->shaderFloat64 && floats->shaderSignedZeroInfNanPreserveFloat64 && floats->shaderRoundingModeRTEFloat64;
  case 11: return features->shaderInt64;
  case 22: return features->shaderInt16;
  case 39: return physical.features_12.shaderInt8;
  case 4433: return physical.features_11.storageBuffer16BitAccess;
  case 4448: return physical.features_12.storageBuffer8BitAccess;
  case 4466: return floats->shaderSignedZeroInfNanPreserveFloat32;
  case 4467: return floats->shaderRoundingModeRTEFloat32;
  default: return true;
  }
}

// Describes a device in `physical`, and says how good it is: 0 if it cannot run the kernels.
static int examine(VkPhysicalDevice handle) {
  physical = (Physical){handle, 0,
    {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2},
    {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES},
    {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &physical.features_11},
    {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &physical.features_12},
    {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES}};
  const VkPhysicalDeviceProperties *properties = &physical.properties.properties;
  vkGetPhysicalDeviceProperties2(handle, &physical.properties);
  if (properties->apiVersion < VK_API_VERSION_1_2) return 0;
  physical.properties.pNext = &physical.floats;
  vkGetPhysicalDeviceProperties2(handle, &physical.properties);
  vkGetPhysicalDeviceFeatures2(handle, &physical.features);
  physical.features.features.robustBufferAccess = VK_FALSE;
  // The capabilities are the first instructions, after five words of header.
  for (const uint32_t *word = (const uint32_t *)kernel_code + 5; word[0] == (2 << 16 | 17); word += 2)
    if (!has_capability(word[1])) return 0;
  for (const Kernel *kernel = kernels; kernel < kernels + KERNELS; kernel++)
    if (kernel->shared_bytes > properties->limits.maxComputeSharedMemorySize ||
        kernel->threads[0] * kernel->threads[1] * kernel->threads[2] > properties->limits.maxComputeWorkGroupInvocations)
      return 0;
  VkQueueFamilyProperties families[16];
  uint32_t count = 16;
  vkGetPhysicalDeviceQueueFamilyProperties(handle, &count, families);
  while (physical.queue_family < count && !(families[physical.queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT)) physical.queue_family++;
  if (physical.queue_family == count) return 0;
  return properties->deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 3 : properties->deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ? 1 : 2;
}

static int64_t device_open(void) {
  void *loader = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
#define LOAD(name) if (!loader || !(name = dlsym(loader, #name))) return NO_DEVICE;
  VULKAN_FUNCTIONS(LOAD)
  VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
  static VkInstance instance;
  VkPhysicalDevice all[16], best = NULL;
  uint32_t count = 16;
  if (!instance && vkCreateInstance(&(VkInstanceCreateInfo){VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application}, NULL, &instance)) return NO_DEVICE;
  if (vkEnumeratePhysicalDevices(instance, &count, all) < 0) return NO_DEVICE;
  for (int nth = 0, most = 0, score; nth < count; nth++)
    if ((score = examine(all[nth])) > most) most = score, best = all[nth];
  if (!best) return NO_DEVICE;
  examine(best);
  VkDeviceQueueCreateInfo queues = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = physical.queue_family, .queueCount = 1, .pQueuePriorities = &(float){1}};
  TRY(vkCreateDevice(best, &(VkDeviceCreateInfo){VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &physical.features, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queues}, NULL, &device));
  vkGetDeviceQueue(device, physical.queue_family, 0, &queue);
  TRY(vkCreateShaderModule(device, &(VkShaderModuleCreateInfo){VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = sizeof kernel_code - 1, .pCode = (const uint32_t *)kernel_code}, NULL, &shader));
  VkCommandPool pool;
  TRY(vkCreateCommandPool(device, &(VkCommandPoolCreateInfo){VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL, VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, physical.queue_family}, NULL, &pool));
  return vkAllocateCommandBuffers(device, &(VkCommandBufferAllocateInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1}, &commands);
}

static void device_free(Mirror *mirror) {
  vkDestroyBuffer(device, (VkBuffer)mirror->buffer, NULL);
  vkFreeMemory(device, (VkDeviceMemory)mirror->memory, NULL);
  mirror->buffer = mirror->memory = 0;
}

// Memory that the host can map: the device's own if there is room.
static VkResult back(Mirror *mirror) {
  VkMemoryRequirements needs;
  VkPhysicalDeviceMemoryProperties kinds;
  vkGetBufferMemoryRequirements(device, (VkBuffer)mirror->buffer, &needs);
  vkGetPhysicalDeviceMemoryProperties(physical.handle, &kinds);
  VkMemoryPropertyFlags mappable = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  VkMemoryPropertyFlags wishes[] = {mappable | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, mappable};
  for (VkMemoryPropertyFlags *wish = wishes; wish < wishes + 2; wish++)
    for (uint32_t kind = 0; kind < kinds.memoryTypeCount; kind++) {
      VkDeviceMemory memory;
      if (!(needs.memoryTypeBits >> kind & 1) || (kinds.memoryTypes[kind].propertyFlags & *wish) != *wish ||
          vkAllocateMemory(device, &(VkMemoryAllocateInfo){VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size, kind}, NULL, &memory))
        continue;
      mirror->memory = (uint64_t)memory;
      TRY(vkBindBufferMemory(device, (VkBuffer)mirror->buffer, memory, 0));
      return vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&mirror->mapped);
    }
  return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

static int64_t device_allocate(Mirror *mirror) {
  VkDeviceSize bytes = (mirror->end - mirror->start + 7) / 8 * 8;
  if (bytes > physical.properties.properties.limits.maxStorageBufferRange) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  VkBuffer buffer;
  TRY(vkCreateBuffer(device, &(VkBufferCreateInfo){VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes, .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT}, NULL, &buffer));
  mirror->buffer = (uint64_t)buffer;
  VkResult result = back(mirror);
  if (result) device_free(mirror);
  return result;
}

static int64_t device_copy(Mirror *mirror, bool to_device) {
  memcpy(to_device ? mirror->mapped : mirror->start, to_device ? mirror->start : mirror->mapped, mirror->end - mirror->start);
  return 0;
}

// The first binding holds a word for each argument, and one for the loop that ends each kernel.
static int64_t make_pipeline(int64_t kernel, uint32_t bindings, size_t words) {
  if (bindings > physical.properties.properties.limits.maxPerStageDescriptorStorageBuffers) return VK_ERROR_TOO_MANY_OBJECTS;
  Pipeline made = {.words.end = (char *)(8 * words + 8)};
  VkDescriptorSetLayoutBinding all[bindings];
  for (uint32_t nth = 0; nth < bindings; nth++) all[nth] = (VkDescriptorSetLayoutBinding){nth, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
  VkDescriptorSetLayout set;
  VkDescriptorPool pool;
  VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, bindings};
  TRY(vkCreateDescriptorSetLayout(device, &(VkDescriptorSetLayoutCreateInfo){VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = bindings, .pBindings = all}, NULL, &set));
  TRY(vkCreatePipelineLayout(device, &(VkPipelineLayoutCreateInfo){VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &set}, NULL, &made.layout));
  TRY(vkCreateDescriptorPool(device, &(VkDescriptorPoolCreateInfo){VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &size}, NULL, &pool));
  TRY(vkAllocateDescriptorSets(device, &(VkDescriptorSetAllocateInfo){VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL, pool, 1, &set}, &made.set));
  VkPipelineShaderStageCreateInfo stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = shader, .pName = kernels[kernel].name};
  TRY(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &(VkComputePipelineCreateInfo){VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .stage = stage, .layout = made.layout}, NULL, &made.pipeline));
  TRY(device_allocate(&made.words));
  pipelines[kernel] = made;
  return 0;
}

static void bind(const Pipeline *pipeline, uint32_t binding, const Mirror *mirror) {
  VkDescriptorBufferInfo buffer = {(VkBuffer)mirror->buffer, 0, VK_WHOLE_SIZE};
  VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, NULL, pipeline->set, binding, 0, 1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .pBufferInfo = &buffer};
  vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
}

// The buffers come before the scalars.
static int64_t device_launch(int64_t kernel, const int64_t grid[3], Argument *arguments, size_t count) {
  uint32_t buffers = 0;
  while (buffers < count && arguments[buffers].mirror) buffers++;
  for (int dim = 0; dim < 3; dim++)
    if (grid[dim] < 1 || grid[dim] > physical.properties.properties.limits.maxComputeWorkGroupCount[dim]) return VK_ERROR_TOO_MANY_OBJECTS;
  Pipeline *pipeline = &pipelines[kernel];
  if (!pipeline->pipeline) TRY(make_pipeline(kernel, 1 + buffers, count));
  bind(pipeline, 0, &pipeline->words);
  for (size_t nth = 0; nth < count; nth++) {
    Argument *argument = &arguments[nth];
    if (argument->mirror) {
      int64_t skipped = argument->start - argument->mirror->start;
      // Only overlapping arguments of different types can be so.
      if (skipped % argument->width) return VK_ERROR_FORMAT_NOT_SUPPORTED;
      argument->word = skipped / argument->width, bind(pipeline, 1 + nth, argument->mirror);
    }
    ((int64_t *)pipeline->words.mapped)[nth] = argument->word;
  }
  int64_t *trial_trips = (int64_t *)pipeline->words.mapped + count;
  *trial_trips = 2;
  VkMemoryBarrier writes = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
  TRY(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->layout, 0, 1, &pipeline->set, 0, NULL);
  vkCmdDispatch(commands, grid[0], grid[1], grid[2]);
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &writes, 0, NULL, 0, NULL);
  TRY(vkEndCommandBuffer(commands));
  TRY(vkQueueSubmit(queue, 1, &(VkSubmitInfo){VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands}, VK_NULL_HANDLE));
  TRY(vkQueueWaitIdle(queue));
  return *trial_trips ? 0 : CUT_SHORT;
}
